"""The SOAP envelopes of WS-Management."""

import uuid
from xml.etree import ElementTree
from xml.sax.saxutils import escape

MAX_ENVELOPE_BYTES = 150 * 1024  # WinRM's smallest default, for requests and replies alike
SHELL = "http://schemas.microsoft.com/wbem/wsman/1/windows/shell"

BAD_REQUEST = 2150858817
NO_SUCH_SHELL = 2150858843
TIMED_OUT = 2150858793
TOO_LARGE = 2150858823
TOO_MANY_SHELLS = 2150859173


class SoapFault(Exception):
    def __init__(self, code: int, reason: str) -> None:
        super().__init__(reason)
        self.code = code

    def body(self) -> str:
        return (
            "<s:Fault><s:Code><s:Value>s:Receiver</s:Value></s:Code>"
            f'<s:Reason><s:Text xml:lang="en-US">{escape(str(self))}</s:Text></s:Reason>'
            '<s:Detail><f:WSManFault xmlns:f="http://schemas.microsoft.com/wbem/wsman/1/wsmanfault"'
            f' Code="{self.code}"/></s:Detail></s:Fault>'
        )


class Request:
    def __init__(self, data: bytes) -> None:
        if len(data) > MAX_ENVELOPE_BYTES:
            raise SoapFault(TOO_LARGE, "The request is larger than MaxEnvelopeSizekb allows.")
        try:
            self.root = ElementTree.fromstring(data)
        except ElementTree.ParseError as error:
            raise SoapFault(BAD_REQUEST, "The request is not XML.") from error
        self.operation = self.text("Action").rpartition("/")[2]

    def element(self, name: str) -> ElementTree.Element:
        found = self.root.find(f".//{{*}}{name}")
        if found is None:
            raise SoapFault(BAD_REQUEST, f"The request has no {name}.")
        return found

    def text(self, name: str) -> str:
        return self.root.findtext(f".//{{*}}{name}", "")

    @property
    def timeout(self) -> float:
        return float(self.text("OperationTimeout").strip("PTS") or 60)


def envelope(relates_to: str, body: str) -> bytes:
    return (
        '<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"'
        ' xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing"'
        f' xmlns:w="http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd" xmlns:rsp="{SHELL}">'
        f"<s:Header><a:MessageID>uuid:{uuid.uuid4()}</a:MessageID>"
        f"<a:RelatesTo>{escape(relates_to)}</a:RelatesTo></s:Header>"
        f"<s:Body>{body}</s:Body></s:Envelope>"
    ).encode()
