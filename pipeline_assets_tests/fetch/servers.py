"""Real servers on loopback, with synthetic passwords. The benchmark uses them too."""

import asyncio
import imaplib
import os
import socket
import ssl
import subprocess
import sys
import time
from argparse import Namespace
from email.message import EmailMessage
from email.utils import formatdate
from pathlib import Path

import trustme

USER, PASSWORD = "till", "synthetic-p@ss/7"
HOST = "127.0.0.1"
PASSED = "mx.example.net; dmarc=pass header.from=example.org"


class Process:
    """It keeps its port when it is started again."""

    def __init__(self, folder):
        self.folder, self.process = folder, None
        folder.mkdir(parents=True, exist_ok=True)
        with socket.create_server((HOST, 0)) as free:
            self.port = free.getsockname()[1]

    def __enter__(self):
        environment = os.environ | {"HOME": str(self.folder), "AWS_EC2_METADATA_DISABLED": "true"}
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen([*map(str, self.command())], env=environment, stdout=log, stderr=log)
        deadline = time.monotonic() + 120
        while not self._listens():
            assert self.process.poll() is None and time.monotonic() < deadline, (self.folder / "log").read_text()
            time.sleep(0.05)
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def restart(self):
        self.__exit__()
        self.__enter__()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex((HOST, self.port)) == 0

    def certify(self):
        """Gives the files of a certificate and its key. `authority` is the file that makes a client believe it."""
        self.authority, both = self.folder / "authority.pem", self.folder / "server.pem"
        if not both.exists():
            (authority := trustme.CA()).cert_pem.write_to_path(self.authority)
            authority.issue_cert(HOST).private_key_and_cert_chain_pem.write_to_path(both)
        return both


class Share:
    """A folder on this machine."""

    settings = ""

    def __init__(self, folder):
        self.files = folder / "files"
        self.files.mkdir(parents=True)
        self.url = self.files.as_uri()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def put(self, name, content, age=1000):
        (path := self.files / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        os.utime(path, (time.time() - age,) * 2)

    def contents(self):
        return {path: path.read_bytes() for path in self.files.rglob("*") if path.is_file()}


class Rclone(Process, Share):
    """`scheme` is sftp, http, https, webdav or webdavs. It would let a client write, so that a test can tell."""

    def __init__(self, folder, scheme, cache_time="0s"):
        Process.__init__(self, folder)
        Share.__init__(self, folder)
        self.cache_time = cache_time
        self.url, self.settings = f"{scheme}://{USER}@{HOST}:{self.port}", 'password_env = "TILL_PASSWORD"\n'
        self.protocol, self.options = scheme.removesuffix("s"), ["--user", USER, "--pass", PASSWORD]
        if scheme == "sftp":
            import paramiko

            (key := paramiko.ECDSAKey.generate()).write_private_key_file(folder / "host_key")
            self.key, self.options = key, [*self.options, "--key", folder / "host_key"]
            self.settings += f'host_key = "{key.fingerprint}"\n'
        elif scheme.endswith("s"):
            self.options += ["--cert", self.certify(), "--key", self.certify()]

    def command(self):
        fresh = ["--dir-cache-time", self.cache_time, "--config", ""]
        return ["rclone", "serve", self.protocol, self.files, "--addr", f"{HOST}:{self.port}", *fresh, *self.options]


class Moto(Process):
    def __init__(self, folder):
        import boto3

        super().__init__(folder)
        self.endpoint, self.objects = f"http://{HOST}:{self.port}", {}
        self.url = f"s3://{USER}@exports"
        self.settings = f'password_env = "TILL_PASSWORD"\nendpoint_url = "{self.endpoint}"\n'
        keys = {"aws_access_key_id": USER, "aws_secret_access_key": PASSWORD, "region_name": "us-east-1"}
        self.client = boto3.client("s3", endpoint_url=self.endpoint, **keys)

    def command(self):
        return [sys.executable, "-m", "moto.server", "-H", HOST, "-p", self.port]

    def __enter__(self):
        """It keeps its objects in memory."""
        super().__enter__()
        self.client.create_bucket(Bucket="exports")
        for name, content in self.objects.items():
            self.put(name, content)
        return self

    def put(self, name, content, age=None):
        self.objects[name] = content
        self.client.put_object(Bucket="exports", Key=name, Body=content)

    def contents(self):
        pages = self.client.get_paginator("list_objects_v2").paginate(Bucket="exports")
        return {one["Key"]: one["ETag"] for page in pages for one in page.get("Contents", [])}


class Pymap(Process):
    """IMAP over TLS. It keeps its mail in memory, so after a restart that has other numbers."""

    def __init__(self, folder):
        super().__init__(folder)
        self.url, self.settings = f"imaps://{USER}@{HOST}:{self.port}", 'password_env = "TILL_PASSWORD"\n'

    def command(self):
        return [sys.executable, "-m", __name__, self.port, self.certify()]

    def client(self):
        client = imaplib.IMAP4_SSL(HOST, self.port, ssl_context=ssl.create_default_context(cafile=self.authority))
        client.login(USER, PASSWORD)
        return client

    def deliver(self, folder, messages):
        """Each arrives when it says that it was sent."""
        with self.client() as client:
            client.create(folder)
            for message in messages:
                assert client.append(folder, None, message["Date"].datetime, message.as_bytes())[0] == "OK"


def mail(number, attachments, sender="buzi@example.org", results=(PASSED,)):
    """Sent so many hours into 13 March 2025."""
    message = EmailMessage()
    for result in results:
        message["Authentication-Results"] = result
    message["From"], message["Date"] = sender, formatdate(1741824000 + 3600 * number, usegmt=True)
    message["Message-ID"] = f"<{number}@example.org>"
    message.set_content("Synthetic figures.")
    for name, content in attachments.items() if isinstance(attachments, dict) else attachments:
        content = content.encode() if isinstance(content, str) else content
        message.add_attachment(content, "application", "octet-stream", filename=name)
    return message


async def serve_imap(port, certificate):
    """Its own command can only start TLS on a plain connection."""
    from proxyprotocol.reader import ProxyProtocolReader
    from pymap.backend.dict import DictBackend
    from pymap.imap import IMAPServer
    from pysasl.hashing import Cleartext

    unset = dict.fromkeys(["debug", "cert", "key", "tls", "demo_data", "passlib_cfg", "proxy_protocol"])
    options = Namespace(host=HOST, port=port, demo_user=USER, demo_password=PASSWORD, **unset)
    backend, config = await DictBackend.init(options, hash_context=Cleartext(), invalid_user_sleep=0)
    config.apply_context()
    (tls := ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)).load_cert_chain(certificate)
    session = ProxyProtocolReader(config.proxy_protocol).get_callback(IMAPServer(backend.login, config))
    await (await asyncio.start_server(session, HOST, port, ssl=tls)).serve_forever()


if __name__ == "__main__":
    asyncio.run(serve_imap(int(sys.argv[1]), Path(sys.argv[2])))
