// Reading HTTP answers.

/** Waits for the whole answer to a request that has been sent. A body of JSON is parsed. */
export async function answerTo(request) {
  const response = await new Promise((resolve, reject) => {
    request.on("response", resolve).on("error", reject);
  });
  const text = Buffer.concat(await response.toArray()).toString();
  const isJson = response.headers["content-type"]?.includes("json");
  return {
    status: response.statusCode,
    headers: response.headers,
    body: isJson ? JSON.parse(text) : text,
  };
}
