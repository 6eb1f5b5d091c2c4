//! Who is calling, and what they may call.

use guildhall_config::Env;
use guildhall_domain::Audience;
use guildhall_proto::common::TokenRole;
use guildhall_store::Store;
use hmac::{Hmac, KeyInit, Mac};
use http::HeaderMap;
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tonic::{Request, Status};

use crate::{StartError, store_status};

/// The gRPC services that any token but a bridge's may call, and those for members too. Each checks who calls it.
/// Everything else is for the operator and the services.
const FOR_EVERY_TOKEN: &[&str] = &["guildhall.gateway.v1.GatewayService"];
const FOR_MEMBERS: &[&str] = &["guildhall.workflow.v1.GuildService", "guildhall.scorer.v1.ScorerService"];
/// All that a bridge's token is good for.
const FOR_BRIDGES: &str = "guildhall.gateway.v1.BridgeService";

/// Who made a request. The auth layer puts one in each request's extensions.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Caller {
    /// The holder of `GUILDHALL_TOKEN`, or of a named token with the operator's role.
    Operator,
    /// Another of our services.
    Service,
    /// The holder of a named token with a lesser role.
    Holder { name: String, role: TokenRole },
}

impl Caller {
    pub fn of<T>(request: &Request<T>) -> Result<&Self, Status> {
        request.extensions().get().ok_or_else(|| Status::unauthenticated("the request has no token"))
    }

    /// The audience that a request names. The operator may leave it out, and then asks as the owner. For anyone else
    /// it stays empty, which names nobody and is refused.
    pub fn audience(&self, named: &str) -> String {
        if named.is_empty() && *self == Self::Operator { Audience::Owner.to_string() } else { named.to_owned() }
    }

    /// The platform whose bridge this is. Not even the operator is one, since their token names no platform.
    pub fn bridged_platform(&self) -> Result<&str, Status> {
        match self {
            Self::Holder { name, role: TokenRole::Bridge } => Ok(name),
            _ => Err(Status::permission_denied(
                "this call needs a bridge's token: run `guildhall token create PLATFORM --role bridge`",
            )),
        }
    }

    pub(crate) fn may_call(&self, path: &str) -> bool {
        let Self::Holder { role, .. } = self else { return true };
        let service = path.split('/').nth(1).unwrap_or_default();
        // That service tells any other caller which token it needs.
        service == FOR_BRIDGES
            || (*role != TokenRole::Bridge && FOR_EVERY_TOKEN.contains(&service))
            || (*role == TokenRole::Member && FOR_MEMBERS.contains(&service))
    }
}

/// Refuses a call that a service's credential is not enough for.
pub fn require_operator<T>(request: &Request<T>) -> Result<(), Status> {
    match Caller::of(request)? {
        Caller::Operator => Ok(()),
        _ => Err(Status::permission_denied("this call needs the operator's token: see `guildhall token`")),
    }
}

/// What a named token is stored under.
pub fn token_digest(token: &str) -> String {
    hex::encode(Sha256::digest(token))
}

/// The two tokens that come from the environment.
#[derive(Clone)]
pub struct Credentials {
    pub operator: String,
    pub service: String,
}

impl Credentials {
    pub fn from_env(env: &Env) -> Result<Self, StartError> {
        let operator = env.get("GUILDHALL_TOKEN").ok_or(StartError::NoToken)?;
        let service = match env.get("GUILDHALL_SERVICE_TOKEN") {
            Some(service) => service,
            None => {
                let mac = Hmac::<Sha256>::new_from_slice(operator.as_bytes()).map_err(|_| StartError::BadToken)?;
                hex::encode(mac.chain_update("guildhall service").finalize().into_bytes())
            }
        };
        Ok(Self { operator, service })
    }
}

/// Turns a bearer token into a [`Caller`], for gRPC and HTTP alike.
#[derive(Clone)]
pub struct Authenticator {
    credentials: std::sync::Arc<Credentials>,
    store: Store,
}

impl Authenticator {
    pub(crate) fn new(credentials: Credentials, store: Store) -> Self {
        Self { credentials: credentials.into(), store }
    }

    /// Reads the `authorization` header of an HTTP request.
    pub async fn caller(&self, headers: &HeaderMap) -> Result<Caller, Status> {
        self.grpc_caller(headers).await.and_then(unless_bridge)
    }

    /// The holder of a token that is given to sign in.
    pub async fn holder(&self, token: &str) -> Result<Caller, Status> {
        self.any_holder(token).await.and_then(unless_bridge)
    }

    /// Reads the `authorization` header of a gRPC call. This alone lets a bridge through.
    pub async fn grpc_caller(&self, headers: &HeaderMap) -> Result<Caller, Status> {
        let header = headers.get(http::header::AUTHORIZATION).and_then(|value| value.to_str().ok());
        match header.and_then(|value| value.split_once(' ')) {
            Some((scheme, token)) if scheme.eq_ignore_ascii_case("bearer") => self.any_holder(token.trim()).await,
            _ => Err(Status::unauthenticated("send `authorization: Bearer TOKEN`; `guildhall token` prints the token")),
        }
    }

    async fn any_holder(&self, token: &str) -> Result<Caller, Status> {
        let is = |known: &str| bool::from(known.as_bytes().ct_eq(token.as_bytes()));
        if is(&self.credentials.service) {
            return Ok(Caller::Service);
        }
        if is(&self.credentials.operator) {
            return Ok(Caller::Operator);
        }
        match self.store.api_token(&token_digest(token)).await.map_err(store_status)? {
            Some(named) if named.role() == TokenRole::Operator => Ok(Caller::Operator),
            Some(named) => Ok(Caller::Holder { role: named.role(), name: named.name }),
            None => {
                Err(Status::unauthenticated("the token is wrong or revoked; `guildhall token` prints the operator's"))
            }
        }
    }
}

fn unless_bridge(caller: Caller) -> Result<Caller, Status> {
    match caller {
        Caller::Holder { role: TokenRole::Bridge, .. } => {
            Err(Status::permission_denied("a bridge's token is only for BridgeService; make one with another role"))
        }
        caller => Ok(caller),
    }
}
