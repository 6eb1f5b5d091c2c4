//! What a tool is. Policy, tiers, once-only effects and the audit log are none of its business.

use std::fmt::Display;
use std::marker::PhantomData;

use futures::future::BoxFuture;
use guildhall_config::{Agent, Config};
use guildhall_domain::ToolProperties;
use guildhall_policy::Refusal;
use guildhall_proto::common::{Receipt, ToolStatus};
use guildhall_store::StoreError;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tonic::{Code, Status};

use crate::arguments::Signature;
use crate::call::Call;
pub use crate::tiers::{Plan, Subject};

pub trait Tool: 'static {
    /// The doc comments of its fields are shown to the model.
    type Args: DeserializeOwned + JsonSchema + Send + Sync;
    const NAME: &str;
    const DESCRIPTION: &str;
    /// Whether it changes anything. An effect runs at most once; a read may run again.
    const IS_EFFECT: bool;
    /// Other spellings of its arguments, each with the right one.
    const ALIASES: &[(&str, &str)] = &[];
    /// Arguments that prompts written for OpenClaw may pass, and that change nothing here.
    const IGNORED: &[&str] = &[];

    /// What the config adds to its description.
    fn note(_config: &Config, _agent: &Agent) -> String {
        String::new()
    }

    /// What a call would act on, for its tier. It changes nothing.
    fn plan(_call: &Call, _args: &Self::Args) -> impl Future<Output = Result<Plan, ToolError>> + Send {
        async { Ok(Plan::default()) }
    }

    fn run(call: &Call, args: Self::Args) -> impl Future<Output = Result<Output, ToolError>> + Send;
}

/// What a tool that ran has to say.
#[derive(Debug)]
pub struct Output {
    pub status: ToolStatus,
    pub content: String,
    pub receipt: Receipt,
}

impl Output {
    pub fn text(content: impl Into<String>) -> Self {
        Self { status: ToolStatus::Ok, content: content.into(), receipt: Receipt::default() }
    }

    /// The work goes on elsewhere, and its result starts a new turn.
    pub fn pending(content: impl Into<String>) -> Self {
        Self { status: ToolStatus::Pending, ..Self::text(content) }
    }
}

/// Why a call did not succeed, in words that the model can act on.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum ToolError {
    /// A rule stopped it, and nothing was done.
    #[error("{0}")]
    Refused(String),
    #[error("{0}")]
    Failed(String),
    /// It may or may not have taken effect.
    #[error("{0}")]
    Unknown(String),
}

impl ToolError {
    pub fn refused(why: impl Display) -> Self {
        Self::Refused(why.to_string())
    }

    pub fn failed(why: impl Display) -> Self {
        Self::Failed(why.to_string())
    }

    pub fn into_output(self, is_effect: bool) -> Output {
        let (status, content) = match self {
            Self::Refused(why) => (ToolStatus::Refused, format!("Refused: {why}")),
            Self::Unknown(why) if is_effect => {
                (ToolStatus::Unknown, format!("Outcome unknown: {why}. Check what happened before trying again."))
            }
            Self::Failed(why) | Self::Unknown(why) => (ToolStatus::Failed, format!("Failed: {why}")),
        };
        Output { status, ..Output::text(content) }
    }
}

impl From<Status> for ToolError {
    fn from(status: Status) -> Self {
        let why = if status.message().is_empty() { status.code().description() } else { status.message() }.to_owned();
        match status.code() {
            Code::PermissionDenied | Code::ResourceExhausted => Self::Refused(why),
            _ if guildhall_rpc::failure_kind(&status) == guildhall_domain::FailureKind::Unconfirmed => {
                Self::Unknown(why)
            }
            _ => Self::Failed(why),
        }
    }
}

impl From<Refusal> for ToolError {
    fn from(refusal: Refusal) -> Self {
        Self::refused(refusal)
    }
}

impl From<StoreError> for ToolError {
    fn from(error: StoreError) -> Self {
        match &error {
            // Redis may have made the write whose answer did not come.
            StoreError::Redis(cause) if cause.is_io_error() && !cause.is_connection_refusal() => {
                Self::Unknown(error.to_string())
            }
            _ => Self::failed(error),
        }
    }
}

/// A tool of any type, built in, an application's or an MCP server's.
pub struct Entry {
    pub name: String,
    pub description: String,
    pub signature: Signature,
    pub properties: ToolProperties,
    pub handler: Box<dyn Handler>,
}

impl Entry {
    pub fn of<T: Tool>(_tool: T) -> Self {
        Self {
            name: T::NAME.to_owned(),
            description: T::DESCRIPTION.to_owned(),
            signature: Signature::of::<T::Args>(T::ALIASES, T::IGNORED),
            properties: ToolProperties {
                changes: T::IS_EFFECT,
                ..ToolProperties::of_builtin(T::NAME).unwrap_or(ToolProperties::READS)
            },
            handler: Box::new(Typed::<T>(PhantomData)),
        }
    }
}

/// [`Tool`], over arguments that have passed its schema.
pub trait Handler: Send + Sync {
    fn note(&self, _config: &Config, _agent: &Agent) -> String {
        String::new()
    }

    fn plan<'a>(&'a self, _call: &'a Call, _args: &'a Value) -> BoxFuture<'a, Result<Plan, ToolError>> {
        Box::pin(async { Ok(Plan::default()) })
    }

    fn run<'a>(&'a self, call: &'a Call, args: &'a Value) -> BoxFuture<'a, Result<Output, ToolError>>;
}

struct Typed<T>(PhantomData<fn(T)>);

impl<T: Tool> Handler for Typed<T> {
    fn note(&self, config: &Config, agent: &Agent) -> String {
        T::note(config, agent)
    }

    fn plan<'a>(&'a self, call: &'a Call, args: &'a Value) -> BoxFuture<'a, Result<Plan, ToolError>> {
        Box::pin(async { T::plan(call, &typed::<T>(args)?).await })
    }

    fn run<'a>(&'a self, call: &'a Call, args: &'a Value) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async { T::run(call, typed::<T>(args)?).await })
    }
}

fn typed<T: Tool>(args: &Value) -> Result<T::Args, ToolError> {
    T::Args::deserialize(args).map_err(|error| ToolError::refused(format!("bad arguments: {error}")))
}
