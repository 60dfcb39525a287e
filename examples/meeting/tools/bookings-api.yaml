openapi: 3.1.0
info: {title: Bookings, version: "1"}
paths:
  /bookings:
    post:
      operationId: bookRoom
      summary: Book a meeting room for an hour.
      requestBody:
        required: true
        content:
          application/json:
            schema:
              type: object
              properties: {room: {type: string}, at: {type: string}}
              required: [room, at]
      responses:
        "201": {description: The booking.}
