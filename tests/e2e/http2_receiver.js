// A receiver that speaks only HTTP/2. Its argument is a PEM file with its key and certificates.
// It ends each connection after the second request, as a server does that is being replaced.
import { readFileSync } from "node:fs";
import { createSecureServer } from "node:http2";
import { text } from "node:stream/consumers";

const pem = readFileSync(process.argv[2]);
const server = createSecureServer({ key: pem, cert: pem }, async (request, response) => {
  const { headers, httpVersion, stream } = request;
  const { id, session } = stream;
  console.log(JSON.stringify({ httpVersion, stream: id, headers, body: await text(request) }));
  response.end();
  if (id > 1) session.close();
});
server.listen(0, "127.0.0.1", () => console.log(String(server.address().port)));
