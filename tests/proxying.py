"""A real proxy on the loopback address, with TLS and a path prefix."""

import socket
import subprocess
from contextlib import contextmanager

from support import free_port, kill_tree, wait_until

# Browsers take any name under .localhost to the loopback address.
PUBLIC_NAME = "surf.localhost"
_CONFIGURATION = """
daemon off; master_process off; pid nginx.pid; events {{}}
http {{
  access_log off;
  client_body_temp_path .; proxy_temp_path .;
  fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server {{
    listen 127.0.0.1:{port} ssl; ssl_certificate cert.pem; ssl_certificate_key key.pem;
    location /lab/surf/ {{
      proxy_pass {address}/; proxy_http_version 1.1; proxy_set_header Host $http_host;
      proxy_set_header Upgrade $http_upgrade; proxy_set_header Connection $http_connection;
    }}
  }}
}}
"""
_CERTIFICATE = "req -x509 -newkey rsa:2048 -nodes -subj /CN=localhost -keyout key.pem -out cert.pem"


@contextmanager
def tls_proxy(address, folder):
    folder.mkdir()
    subprocess.run(["openssl", *_CERTIFICATE.split()], cwd=folder, check=True, capture_output=True)
    port = free_port()
    (folder / "nginx.conf").write_text(_CONFIGURATION.format(port=port, address=address))
    process = subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"])

    def is_up():
        assert process.poll() is None, "nginx stopped"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    try:
        wait_until(is_up)
        yield f"https://{PUBLIC_NAME}:{port}/lab/surf"
    finally:
        kill_tree(process)
