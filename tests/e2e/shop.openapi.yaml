openapi: 3.1.0
info:
  title: Shop
  version: "1"
webhooks:
  order.paid:
    post:
      summary: Paid
      description: An order was paid in Zürich
      requestBody:
        $ref: "#/components/requestBodies/Order"
      responses:
        200:
          description: Taken
  order/old:
    post:
      summary: No longer sent
      deprecated: true
components:
  requestBodies:
    Order:
      content:
        application/json:
          schema:
            $ref: "#/components/schemas/Order"
          examples:
            small:
              $ref: "#/components/examples/Order"
  examples:
    Order:
      value:
        id: 7
        country: NO
        link:
          $ref: "#/only/data"
  schemas:
    Order:
      type: object
      required: [id]
      properties:
        id:
          type: integer
        country:
          enum: [NO, SE]
        replaces:
          $ref: "#/components/schemas/Order"
        example:
          $ref: "#/components/schemas/Line%20item"
    Line item:
      properties:
        sku:
          type: string
        parts:
          items:
            $ref: "#/components/schemas/Line%20item"
