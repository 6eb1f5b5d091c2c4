"""An MCP server on the official SDK that is its own OAuth server, on the port that it is given.

It is strict: a refresh token works once, and a renewal ends the earlier access token. With a second argument it
registers no clients, and knows one whose redirect address that is.
"""

import secrets
import sys
import time

import anyio
from mcp.server import MCPServer
from mcp.server.auth.middleware.auth_context import get_access_token
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    construct_redirect_uri,
)
from mcp.server.auth.settings import AuthSettings, ClientRegistrationOptions, RevocationOptions
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken
from pydantic import AnyHttpUrl, AnyUrl
from starlette.requests import Request
from starlette.responses import JSONResponse

ORIGIN = f"http://127.0.0.1:{sys.argv[1]}"
RESOURCE = f"{ORIGIN}/mcp"


class Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    def __init__(self) -> None:
        self.clients: dict[str, OAuthClientInformationFull] = {}
        self.codes: dict[str, AuthorizationCode] = {}
        self.access: dict[str, AccessToken] = {}
        self.refresh: dict[str, RefreshToken] = {}
        self.renewals = 0
        self.seconds = 3600

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        return self.clients.get(client_id)

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        self.clients[client_info.client_id] = client_info

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        """The person agrees at once."""
        code = secrets.token_hex()
        given = params.model_dump(exclude={"state"})
        self.codes[code] = AuthorizationCode(
            code=code, expires_at=time.time() + 60, client_id=client.client_id, **given
        )
        return construct_redirect_uri(str(params.redirect_uri), code=code, state=params.state)

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> AuthorizationCode | None:
        return self.codes.pop(authorization_code, None)

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        return self.issue(client.client_id, authorization_code.scopes, authorization_code.resource)

    async def load_refresh_token(self, client: OAuthClientInformationFull, refresh_token: str) -> RefreshToken | None:
        return self.refresh.pop(refresh_token, None)

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        self.renewals += 1
        # Time for a second client to come with the same token.
        await anyio.sleep(0.3)
        return self.issue(client.client_id, scopes, refresh_token.resource)

    async def load_access_token(self, token: str) -> AccessToken | None:
        return self.access.get(token)

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        self.access, self.refresh = {}, {}

    def issue(self, client_id: str, scopes: list[str], resource: str | None) -> OAuthToken:
        access, refresh = f"access-{secrets.token_hex()}", f"refresh-{secrets.token_hex()}"
        self.access = {access: AccessToken(token=access, client_id=client_id, scopes=scopes, resource=resource)}
        self.refresh = {refresh: RefreshToken(token=refresh, client_id=client_id, scopes=scopes, resource=resource)}
        seconds, self.seconds = self.seconds, 3600
        return OAuthToken(access_token=access, refresh_token=refresh, expires_in=seconds, scope=" ".join(scopes))


provider = Provider()
if len(sys.argv) > 2:
    provider.clients["known"] = OAuthClientInformationFull(
        client_id="known",
        client_secret="secret-of-the-client",
        token_endpoint_auth_method="client_secret_basic",
        redirect_uris=[AnyUrl(sys.argv[2])],
        scope="notes other",
    )
settings = AuthSettings(
    issuer_url=AnyHttpUrl(ORIGIN),
    resource_server_url=AnyHttpUrl(RESOURCE),
    validate_token_resource=True,
    required_scopes=["notes"],
    client_registration_options=ClientRegistrationOptions(enabled=not provider.clients),
    revocation_options=RevocationOptions(enabled=True),
)
server = MCPServer("guarded", auth_server_provider=provider, auth=settings)


@server.tool()
def whoami() -> str:
    """Repeats the token that it was called with."""
    token = get_access_token()
    return f"called with {token.token if token else None}"


async def control(request: Request) -> JSONResponse:
    """For the test: ends tokens, or gives the next one a short life. It answers with what the server holds."""
    match request.path_params["order"]:
        case "end-access":
            provider.access = {}
        case "end-all":
            provider.access, provider.refresh = {}, {}
        case "short-life":
            provider.seconds = 0
    return JSONResponse({"renewals": provider.renewals, "tokens": [*provider.access, *provider.refresh]})


server.custom_route("/control/{order}", methods=["GET"])(control)
server.run("streamable-http", host="127.0.0.1", port=int(sys.argv[1]))
