//! Why a server can't be used, in words that name the remedy.

use std::error::Error;

use guildhall_text::first_bytes;
use rmcp::ServiceError;
use rmcp::transport::auth::AuthError;
use rmcp::transport::streamable_http_client::{AuthRequiredError, InsufficientScopeError, StreamableHttpError};

use crate::output::ToolError;
use crate::redact::Redactor;

const MAX_SCOPE_BYTES: usize = 200;

#[derive(Debug, Clone)]
pub enum Failure {
    /// It wants a sign-in. With a scope, it wants more than was granted.
    SignIn {
        scope: Option<String>,
    },
    /// Our token could not be renewed, though nobody has refused it for good.
    Renewal(String),
    Other(String),
}

impl From<ToolError> for Failure {
    fn from(error: ToolError) -> Self {
        Self::Other(error.to_string())
    }
}

impl Failure {
    pub fn other(why: impl ToString) -> Self {
        Self::Other(why.to_string())
    }

    /// The failure behind an error of the transport, if it is about our rights. The server has then run nothing.
    pub fn of_access(error: &(dyn Error + 'static)) -> Option<Self> {
        causes(error).find_map(|error| {
            if let Some(refusal) = error.downcast_ref::<InsufficientScopeError>() {
                let named = refusal.required_scope.as_deref();
                return Some(Self::SignIn { scope: named.map(|it| first_bytes(it, MAX_SCOPE_BYTES).to_owned()) });
            }
            match error.downcast_ref::<AuthError>() {
                Some(AuthError::AuthorizationRequired) => Some(Self::SignIn { scope: None }),
                Some(other) => Some(Self::Renewal(with_root_cause(other))),
                None => error.is::<AuthRequiredError>().then_some(Self::SignIn { scope: None }),
            }
        })
    }

    pub fn of(error: &(dyn Error + 'static)) -> Self {
        Self::of_access(error).unwrap_or_else(|| Self::Other(plainly(error)))
    }

    pub fn masked(self, redactor: &Redactor) -> Self {
        match self {
            Self::SignIn { scope } => Self::SignIn { scope: scope.map(|scope| redactor.mask_known(scope)) },
            Self::Renewal(why) => Self::Renewal(redactor.mask_known(why)),
            Self::Other(why) => Self::Other(redactor.mask_known(why)),
        }
    }

    pub fn describe(&self, server: &str) -> String {
        let login = format!("run `guildhall mcp login {server}`");
        let what = match self {
            Self::SignIn { scope: None } => format!("needs a sign-in: {login}, or check the key in its headers"),
            Self::SignIn { scope: Some(scope) } => {
                format!("needs a sign-in with the scope {scope:?}: add that to its oauth.scope, and {login}")
            }
            Self::Renewal(why) => format!("has a sign-in that could not be renewed: {why}. If that lasts, {login}"),
            Self::Other(why) => format!("does not answer: {why}"),
        };
        format!("the MCP server {server} (tools.mcp.{server}) {what}")
    }
}

/// An error's first cause. What rmcp wraps around it names Rust types, and an address that may hold a key.
pub fn plainly(error: &(dyn Error + 'static)) -> String {
    let root = causes(error).last().unwrap_or(error);
    match (root.downcast_ref::<StreamableHttpError<reqwest::Error>>(), root.downcast_ref::<ServiceError>()) {
        (Some(StreamableHttpError::Client(request)), _) => {
            causes(request).skip(1).last().map_or_else(|| "the request failed".to_owned(), ToString::to_string)
        }
        (Some(StreamableHttpError::ResponseBodyTooLarge { max_size: bytes }), _)
        | (_, Some(ServiceError::ResponseTooLarge { max_line_length: bytes })) => {
            format!("its message is over the limit of {} MiB; ask for less at a time", bytes >> 20)
        }
        _ => root.to_string(),
    }
}

fn causes<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

pub fn with_root_cause(error: &(dyn Error + 'static)) -> String {
    causes(error).skip(1).last().map_or_else(|| error.to_string(), |root| format!("{error}: {root}"))
}
