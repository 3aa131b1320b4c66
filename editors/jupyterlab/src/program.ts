import type { ServerConnection } from "@jupyterlab/services";
import { JSONRPCClient, JSONRPCServer, JSONRPCServerAndClient } from "json-rpc-2.0";
import { protocol } from "../../common/protocol";
import { tell } from "./dialogs";

/** The longest wait before the next try to connect, in milliseconds. */
const longestPause = 15_000;

/**
 * The connection to the `nbkeel editor` that the server runs for this tab. It is made again when it drops.
 * No message waits for a timer, as a browser slows those to one a minute in a hidden tab.
 */
export class Program {
  /** Is called with each new process, which knows of no notebook yet. */
  onConnected = (): void => undefined;
  onDropped = (): void => undefined;
  /** Is kept once the first try to connect has ended, either way. */
  readonly tried: Promise<void>;
  private socket?: WebSocket;
  private readonly rpc = new JSONRPCServerAndClient(
    new JSONRPCServer(),
    new JSONRPCClient((message) => {
      if (this.socket?.readyState !== WebSocket.OPEN) throw new Error("nbkeel is not connected");
      this.socket.send(JSON.stringify(message));
    }),
  );
  private why = "its server extension is not running, or it is of another release. Restart the Jupyter server, and see its log";
  private told = false;
  private pause = 0;

  constructor(private readonly server: ServerConnection.ISettings) {
    this.on("unavailable", ({ why }: { why: string }) => (this.why = why));
    this.tried = new Promise((done) => {
      this.connect(done);
    });
  }

  // eslint-disable-next-line @typescript-eslint/no-unnecessary-type-parameters -- the handler states what its method takes
  on<Params>(method: string, handle: (params: Params) => unknown): void {
    this.rpc.addMethod(method, handle);
  }

  sendRequest(method: string, params: object): PromiseLike<unknown> {
    return this.rpc.request(method, params);
  }

  notify(method: string, params: object): void {
    this.rpc.notify(method, params);
  }

  private connect(done: () => void): void {
    const { wsUrl, appendToken, token } = this.server;
    const socket = new this.server.WebSocket(`${wsUrl.replace(/\/$/, "")}/nbkeel/editor${appendToken && token ? `?token=${encodeURIComponent(token)}` : ""}`);
    this.socket = socket;
    socket.onmessage = ({ data }: MessageEvent<string>) => void this.rpc.receiveAndSend(JSON.parse(data));
    socket.onopen = async () => {
      try {
        await this.sendRequest("hello", { protocol });
      } catch (error) {
        if (socket.readyState === WebSocket.OPEN) this.why = (error as Error).message;
        socket.close();
        return;
      }
      [this.pause, this.told] = [0, true]; // JupyterLab itself tells of a server that has gone
      this.onConnected();
      done();
    };
    socket.onclose = () => {
      this.rpc.rejectAllPendingRequests("the connection has dropped");
      if (!this.told) tell({ level: "warning", text: `nbkeel is off: ${this.why}.` });
      this.told = true;
      this.onDropped();
      done();
      this.pause = Math.min(2 * this.pause + 100, longestPause);
      setTimeout(() => {
        this.connect(done);
      }, this.pause);
    };
  }
}
