"""The sandbox on loopback, in real time. The handlers reach it through botocore, as they would reach AWS."""

import re
import threading
import traceback
from dataclasses import replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl

from botocore.config import Config
from botocore.exceptions import BotoCoreError
from botocore.model import OperationNotFoundError

from idwarden.aws.boto import BotoTransport
from idwarden.aws.calls import AwsError, Reply, Transport
from idwarden.deployment.settings import Timing
from idwarden.primitives.clock import HOUR, SystemClock
from idwarden_cli.sandbox import wire
from idwarden_cli.sandbox.environment import Options
from idwarden_cli.sandbox.functions import LOG
from idwarden_cli.sandbox.moto_bridge import offline_session, service_model
from idwarden_cli.sandbox.request import Identity, Request
from idwarden_cli.sandbox.world import REGION, World

QUICK = Timing(settle=1, debounce=2, retry=0.5, stuck=20, digest=5, directory=2, pace=0)
_LONGEST_POLL = 20
_SERVICES = {"sso": "sso-admin", "monitoring": "cloudwatch"}
_STATUSES = {"NoSuchEntity": 404, "EntityAlreadyExists": 409, "AccessDenied": 403, "InternalFailure": 500}


class Server(ThreadingHTTPServer):
    daemon_threads = True
    request_queue_size = 128

    def __init__(self, port: int, options: Options) -> None:
        super().__init__(("127.0.0.1", port), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.world = World(
            SystemClock(), replace(options, url=self.url, timing=options.timing or QUICK, provisioning_seconds=0.5)
        )
        self.world.functions.connect = self._connect
        self.world.functions.retry_seconds = 2
        self._stopping = threading.Event()
        self._workers: list[threading.Thread] = []

    @property
    def environment(self) -> dict[str, str]:
        return {
            "AWS_ENDPOINT_URL": self.url,
            "AWS_ACCESS_KEY_ID": "testing",
            "AWS_SECRET_ACCESS_KEY": "testing",
            "AWS_REGION": REGION,
            "AWS_DEFAULT_REGION": REGION,
            "AWS_EC2_METADATA_DISABLED": "true",
        }

    def start(self, *, working: bool = True) -> None:
        """Without `working`, it answers calls and runs no handler."""
        self._workers = [threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True)]
        if working:
            self._workers += [
                threading.Thread(target=self._poll, args=(each,), daemon=True)
                for each in self.world.functions.mappings
            ]
            self._workers.append(threading.Thread(target=self._tick, daemon=True))
        for worker in self._workers:
            worker.start()

    def stop(self) -> None:
        self._stopping.set()
        for worker in self._workers[1:]:
            worker.join(5)
        self.shutdown()
        self.server_close()

    def handle_error(self, request: Any, client_address: Any) -> None:
        LOG.append(traceback.format_exc())

    def _connect(self, identity: Identity) -> Transport:
        session = offline_session(self.world.sts.issue(identity))
        session.set_default_client_config(Config(proxies={}))
        return BotoTransport(session, self.url)

    def _poll(self, source: str) -> None:
        while not self._stopping.is_set():
            if not self.world.functions.step(source):
                self._stopping.wait(0.03)

    def _tick(self) -> None:
        while not self._stopping.wait(HOUR):
            self.world.functions.tick()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1
    server: Server

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_POST(self) -> None:
        body, target = (
            self.rfile.read(int(self.headers.get("Content-Length") or 0)),
            self.headers.get("X-Amz-Target"),
        )
        in_json = bool(target) or self.path != "/"
        try:
            self._send(*self._answer(body, target), in_json)
        except AwsError as error:
            self._fail(error, in_json)
        except (BotoCoreError, OperationNotFoundError, ValueError, KeyError, TypeError) as error:
            self._fail(AwsError("InvalidRequest", f"The sandbox cannot answer this request: {error!r}"), in_json)

    do_GET = do_PUT = do_DELETE = do_POST

    def _answer(self, body: bytes, target: str | None) -> tuple[int, bytes, str]:
        world = self.server.world
        signed = re.search(r"Credential=([^/]+)/[0-9]+/([^/]+)/([^/]+)/", self.headers.get("Authorization", ""))
        if not signed:
            raise AwsError("MissingAuthenticationToken", "The request is not signed.")
        identity, region, service = world.sts.identity_of(signed[1]), signed[2], _SERVICES.get(signed[3], signed[3])
        agent = self.headers.get("User-Agent", "")
        if self.path.startswith("/control"):
            request = world.request(identity, "lambda", "InvokeFunctionUrl", region, {"Body": body.decode()}, agent)
            reply = world.call(request)
            return reply["Status"], reply["Body"].encode(), request.id
        if invoked := re.fullmatch("/2015-03-31/functions/([^/]+)/invocations", self.path):
            params = {"FunctionName": invoked[1], "Payload": body}
            request = world.request(identity, "lambda", "Invoke", region, params, agent)
            return 200, world.call(request)["Payload"].read(), request.id
        if target:
            request = world.request(
                identity, service, target.rpartition(".")[2], region, wire.read_json(body), agent
            )
            answer = self._long_poll if request.operation == "ReceiveMessage" else world.call
            return 200, wire.write_json(answer(request)), request.id
        if operation := wire.rest_operation(service_model(service), self.command, self.path):
            request = world.request(identity, service, operation, region, wire.read_json(body), agent)
            return 200, wire.write_json(world.call(request)), request.id
        form = dict(parse_qsl(body.decode(), keep_blank_values=True))
        operation = service_model(service).operation_model(form["Action"])
        params = wire.read_query(operation.input_shape, form) if operation.input_shape else {}
        request = world.request(identity, service, operation.name, region, params, agent)
        return 200, wire.write_query(operation, world.call(request), request.id), request.id

    def _long_poll(self, request: Request) -> Reply:
        """Waits here, because a call that waited inside the sandbox would hold up every other."""
        world = self.server.world
        deadline = world.clock.now() + min(request.get("WaitTimeSeconds", 0), _LONGEST_POLL)
        at_once = replace(request, params=request.params | {"WaitTimeSeconds": 0})
        while not (reply := world.call(at_once)).get("Messages") and world.clock.now() < deadline:
            world.clock.sleep(0.1)
        return reply

    def _fail(self, error: AwsError, in_json: bool) -> None:
        status = 403 if self.path.startswith("/control") else _STATUSES.get(error.code, 400)
        self._send(status, wire.json_error(error) if in_json else wire.query_error(error), "none", in_json)

    def _send(self, status: int, body: bytes, request_id: str, in_json: bool) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "application/x-amz-json-1.1" if in_json else "text/xml")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("x-amzn-RequestId", request_id)
        self.end_headers()
        self.wfile.write(body)
