/** Why a tool failed. The host drops the call's writes and shows the message to the caller. */
export class ToolError extends Error {
  /**
   * @param {string} message
   * @param {object} [details]
   * @param {boolean} [details.retryable] Whether the same call may succeed later.
   * @param {unknown} [details.body] What an agent is shown in place of the message.
   * @param {string} [details.code] From the host: "denied", "invalid", "too-large", "unavailable" or "failed".
   */
  constructor(message, { retryable = false, body, code } = {}) {
    super(message);
    this.retryable = retryable;
    this.body = body;
    this.code = code;
  }
}
