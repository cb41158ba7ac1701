"""Downloading a picture for a model to see, from an address that a stranger may have chosen."""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Sequence
from contextlib import aclosing
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx

from persona.core.log import logger
from persona.core.streams import read_past
from persona.llm.exchange import Picture
from persona.llm.picture_frame import PictureError, to_picture

MAX_BYTES = 10 * 1024 * 1024
MAX_SECONDS = 10.0
_CONNECT_SECONDS = 3.0
_MAX_REDIRECTS = 3
_PORTS = {"http": 80, "https": 443}
# QQ's picture hosts have refused the handshake with Python's own, shorter list.
_CIPHERS = "DEFAULT:@SECLEVEL=2"
_QQ_DOMAINS = (".qq.com", ".qq.com.cn", ".qpic.cn", ".gtimg.cn", ".qlogo.cn")
_FAKE_IPS = ip_network("198.18.0.0/15")  # what a proxy in TUN mode answers for every name
_NAT64 = ip_network("64:ff9b::/96")

Resolver = Callable[[str], Awaitable[Sequence[str]]]


async def _system_resolver(host: str) -> list[str]:
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return list(dict.fromkeys(str(entry[4][0]) for entry in found))


class PictureFetcher:
    def __init__(
        self,
        allowed_hosts: Sequence[str],
        resolver: Resolver = _system_resolver,
        transport: httpx.AsyncBaseTransport | None = None,
    ) -> None:
        self._allowed = {_authority(entry) for entry in allowed_hosts}
        self._resolve = resolver
        self._transport = transport
        self._converting = asyncio.Lock()  # a decoded picture can take 100 MB

    async def fetch(self, url: str) -> Picture | None:
        """None, with the cause in the log, if the picture cannot be had."""
        source = "地址无效"
        try:
            target = httpx.URL(url)
            source = target.host[:100] or source  # the rest of the address holds a key
            async with asyncio.timeout(MAX_SECONDS):
                content = await self._download(target)
            async with self._converting:
                return await asyncio.to_thread(to_picture, content)
        except PictureError as error:
            cause = str(error)
        except (TimeoutError, httpx.TimeoutException):
            cause = "下载超时"
        except httpx.ConnectError as error:
            cause = f"连不上（{error}）"
        except Exception as error:  # noqa: BLE001 - a picture must cost only itself
            cause = type(error).__name__  # its text may quote the address
        logger.warning("有张图片没看成（{}）：{}", source, cause)
        return None

    async def close(self) -> None:
        if self._transport:
            await self._transport.aclose()

    async def _download(self, url: httpx.URL) -> bytes:
        for _ in range(_MAX_REDIRECTS + 1):
            async with aclosing(await self._get(url)) as response:
                if not response.has_redirect_location:
                    return await _read(response)
                url = url.join(response.headers["Location"])
        raise PictureError("跳转次数太多")

    async def _get(self, url: httpx.URL) -> httpx.Response:
        """Connects to the very address that was checked: a second look-up could give another."""
        *others, last = await self._checked_addresses(url)
        if self._transport is None:
            transport = await asyncio.to_thread(_new_transport)
            self._transport = self._transport or transport
        for address in others:
            try:
                return await self._transport.handle_async_request(_request(url, address))
            except (httpx.ConnectError, httpx.ConnectTimeout):
                continue
        return await self._transport.handle_async_request(_request(url, last))

    async def _checked_addresses(self, url: httpx.URL) -> list[IPv4Address | IPv6Address]:
        if url.scheme not in _PORTS or not url.host:
            raise PictureError("不是 http(s) 地址")
        try:
            addresses = [ip_address(url.host)]
        except ValueError:
            addresses = await self._look_up(url.raw_host.decode())
        authority = _authority(url.netloc.decode())
        if url.port is None:
            authority += f":{_PORTS[url.scheme]}"
        if self._allowed & {authority, authority.rpartition(":")[0]}:
            return addresses
        # Behind a fake address may be anything, so only a certificate for QQ's name vouches for it.
        is_qq = url.scheme == "https" and url.host.endswith(_QQ_DOMAINS)
        if is_qq and (fakes := [address for address in addresses if address in _FAKE_IPS]):
            return fakes
        if not all(map(_is_public, addresses)):
            raise PictureError(
                f"{authority} 不是公网地址；信得过就把它加进 PERSONA__IMAGES__ALLOWED_HOSTS"
            )
        return addresses

    async def _look_up(self, host: str) -> list[IPv4Address | IPv6Address]:
        try:
            found = await self._resolve(host)
        except OSError:
            found = []
        if not found:
            raise PictureError("域名解析不了")
        # IPv4 first: where IPv6 is half set up, each of its addresses would cost a time-out.
        return sorted(map(ip_address, found), key=lambda address: address.version)


def _authority(entry: str) -> str:
    """`host` or `host:port`, from either of them or from a pasted address."""
    authority = entry.strip().lower().split("://")[-1].partition("/")[0]
    is_bare_ipv6 = authority.count(":") > 1 and "[" not in authority
    return f"[{authority}]" if is_bare_ipv6 else authority


def _is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv6Address):
        if address.ipv4_mapped or address in _NAT64:
            return _is_public(IPv4Address(address.packed[-4:]))
        if address.sixtofour or address.is_site_local:
            return False
    return address.is_global and not (address.is_multicast or address.is_reserved)


def _new_transport() -> httpx.AsyncBaseTransport:
    """Not a client, which would keep cookies, ask the system's proxy and log each address."""
    context = httpx.create_ssl_context()
    context.set_ciphers(_CIPHERS)
    # Connections are pooled by address, so a kept one could skip another name's certificate check.
    return httpx.AsyncHTTPTransport(context, limits=httpx.Limits(max_keepalive_connections=0))


def _request(url: httpx.URL, address: IPv4Address | IPv6Address) -> httpx.Request:
    return httpx.Request(
        "GET",
        httpx.URL(scheme=url.scheme, host=str(address), port=url.port, raw_path=url.raw_path),
        headers={
            "Host": url.netloc.decode(),
            "Accept": "*/*",
            "Accept-Encoding": "identity",
            "User-Agent": "qq-persona",
        },
        extensions={
            "sni_hostname": url.raw_host.decode(),
            "timeout": httpx.Timeout(None, connect=_CONNECT_SECONDS).as_dict(),
        },
    )


async def _read(response: httpx.Response) -> bytes:
    if response.status_code != httpx.codes.OK:
        raise PictureError(f"HTTP {response.status_code}，链接可能过期了")
    if response.headers.get("Content-Encoding", "").lower() not in ("", "identity"):
        raise PictureError("对方发来的是压缩过的内容")
    too_large = PictureError(f"超过了 {MAX_BYTES // 2**20} MB 的上限")
    if int(response.headers.get("Content-Length", 0)) > MAX_BYTES:
        raise too_large
    content = await read_past(MAX_BYTES, response.aiter_bytes())
    if len(content) > MAX_BYTES:
        raise too_large
    return content
