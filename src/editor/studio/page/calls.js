// Calls to the studio. URLs are relative to the page's own, which holds the token.

export const STOPPED = "The studio does not answer. If it was started again, open the URL that it printed.";

async function post(name, body) {
  const request = { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) };
  const response = await fetch(name, request).catch(() => {
    throw new Error(STOPPED);
  });
  if (!response.ok) {
    throw new Error(await response.text());
  }
  return response;
}

export async function call(name, body) {
  return (await post(name, body)).json();
}

/** The answer is the length of its JSON, that JSON, and PNG files. Each picture gets its decoded `bitmap`. */
export async function callForPictures(body) {
  const bytes = await (await post("pictures", body)).arrayBuffer();
  let end = 4 + new DataView(bytes).getUint32(0, true);
  const answer = JSON.parse(new TextDecoder().decode(new Uint8Array(bytes, 4, end - 4)));
  const pictures = [...answer.shots, ...(answer.inputs ?? [])].flatMap((shot) => shot.pictures);
  const decode = async (picture) => {
    const file = new Blob([new Uint8Array(bytes, end, picture.bytes)], { type: "image/png" });
    end += picture.bytes;
    picture.bitmap = await createImageBitmap(file);
  };
  await Promise.all(pictures.map(decode));
  return answer;
}

/** Runs `work` once at a time. All calls that come meanwhile lead to one more run, so a slider builds up no queue. */
export function coalesced(work) {
  let isRunning = false;
  let isWanted = false;
  return async () => {
    isWanted = true;
    if (isRunning) {
      return;
    }
    isRunning = true;
    try {
      while (isWanted) {
        isWanted = false;
        await work(() => isWanted);
      }
    } finally {
      isRunning = false;
    }
  };
}
