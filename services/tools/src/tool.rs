//! What a tool is. The pipeline sees to policy, tiers, running an effect once, and the audit log.

use std::marker::PhantomData;
use std::sync::Arc;

use futures::future::BoxFuture;
use guildhall_config::{Agent, Config};
use guildhall_domain::ToolProperties;
use guildhall_proto::common::Provenance;
pub use guildhall_proto::tools::Occasion;
use schemars::JsonSchema;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::arguments::Signature;
use crate::call::Call;
pub use crate::output::{Output, ToolError};
pub use crate::plan::{Plan, Subject};
pub use crate::settings::Settings;

pub trait Tool: 'static {
    /// The doc comments of its fields are shown to the model.
    type Args: DeserializeOwned + JsonSchema + Send + Sync;
    const NAME: &str;
    const DESCRIPTION: &str;
    /// Other spellings of its arguments, each with the right one.
    const ALIASES: &[(&str, &str)] = &[];
    /// Arguments that prompts written for OpenClaw may pass, and that change nothing here.
    const IGNORED: &[&str] = &[];

    /// What the config adds to its description.
    fn note(_config: &Config, _agent: &Agent) -> String {
        String::new()
    }

    /// What an owner must set up before it can work at all.
    fn lacks(_settings: &Settings, _agent: &Agent) -> Option<String> {
        None
    }

    /// Whether such a turn can use it. One that can't is not offered it.
    fn suits(_occasion: Occasion) -> bool {
        true
    }

    /// Other arguments for a call whose own name something that may change before it runs.
    fn pin(_call: &Call, _args: &Value) -> impl Future<Output = Result<Option<Pinned>, ToolError>> + Send {
        async { Ok(None) }
    }

    /// What a call would act on, for its tier. It changes nothing.
    fn plan(_call: &Call, _args: &Self::Args) -> impl Future<Output = Result<Plan, ToolError>> + Send {
        async { Ok(Plan::default()) }
    }

    fn run(call: &Call, args: Self::Args) -> impl Future<Output = Result<Output, ToolError>> + Send;
}

/// Arguments that take the place of a model's own. Rules judge these, an owner is shown them, and they are what runs.
pub struct Pinned {
    pub args: Value,
    /// Where they came from, if that is not what the runtime stated for the call.
    pub provenance: Option<Provenance>,
}

/// A tool of any type, built in, an application's or an MCP server's.
pub struct Entry {
    pub name: String,
    pub description: String,
    pub signature: Arc<Signature>,
    pub properties: ToolProperties,
    pub handler: Box<dyn Handler>,
    pub lacks: fn(&Settings, &Agent) -> Option<String>,
    pub suits: fn(Occasion) -> bool,
}

impl Entry {
    pub fn of<T: Tool>(_tool: T) -> Self {
        Self {
            name: T::NAME.to_owned(),
            description: T::DESCRIPTION.to_owned(),
            signature: Signature::of::<T::Args>(T::ALIASES, T::IGNORED).into(),
            // `withdraw` and a workflow's question can't be named in a config, so they have no row.
            properties: ToolProperties::of_builtin(T::NAME).unwrap_or(ToolProperties::CHANGES),
            handler: Box::new(Typed::<T>(PhantomData)),
            lacks: T::lacks,
            suits: T::suits,
        }
    }
}

/// [`Tool`], over arguments that have passed its schema.
pub trait Handler: Send + Sync {
    /// Whether a program that is not ours runs it, so that it may take any time.
    fn is_external(&self) -> bool {
        false
    }

    fn note(&self, _config: &Config, _agent: &Agent) -> String {
        String::new()
    }

    fn pin<'a>(&'a self, _call: &'a Call, _args: &'a Value) -> BoxFuture<'a, Result<Option<Pinned>, ToolError>> {
        Box::pin(async { Ok(None) })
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

    fn pin<'a>(&'a self, call: &'a Call, args: &'a Value) -> BoxFuture<'a, Result<Option<Pinned>, ToolError>> {
        Box::pin(T::pin(call, args))
    }

    fn plan<'a>(&'a self, call: &'a Call, args: &'a Value) -> BoxFuture<'a, Result<Plan, ToolError>> {
        Box::pin(async { T::plan(call, &typed::<T>(args)?).await })
    }

    fn run<'a>(&'a self, call: &'a Call, args: &'a Value) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async { T::run(call, typed::<T>(args)?).await })
    }
}

pub fn typed<T: Tool>(args: &Value) -> Result<T::Args, ToolError> {
    T::Args::deserialize(args).map_err(|error| ToolError::refused(format!("bad arguments: {error}")))
}
