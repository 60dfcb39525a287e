name: bookings
type: openapi
spec: ./bookings-api.yaml
endpoint: ${BOOKINGS_URL}
overrides: {bookRoom: {dangerous: true}}
