// oauth2-mock-server on a free port. It issues real JWTs to any client but one named "stranger".
import { OAuth2Server } from "oauth2-mock-server";

const server = new OAuth2Server();
await server.issuer.keys.generate("RS256");
server.service.on("beforeResponse", (response, request) => {
  if (request.body.client_id === "stranger") {
    response.statusCode = 401;
    response.body = { error: "invalid_client" };
  }
  const { authorization } = request.headers;
  console.log(JSON.stringify({ form: request.body, authorization, token: response.body.access_token }));
});
await server.start(0, "127.0.0.1");
console.log(String(server.address().port));
