name: free_rooms
description: Find the meeting rooms that are free at a time. Not for booking one.
read_only: true
endpoint: {command: ./bin/free_rooms.py}
parameters:
  type: object
  properties:
    at: {type: string, pattern: "^[0-2][0-9]:00$", description: "The hour, such as 14:00"}
    people: {type: integer, minimum: 1}
  required: [at, people]
