//! The tools that an application declares. They are checked here like any other, and the application runs them.

use futures::future::BoxFuture;
use guildhall_config::{ApplicationTool, Config};
use guildhall_proto::workflow::RunToolRequest;
use serde_json::Value;

use crate::arguments::Signature;
use crate::call::Call;
use crate::tool::{Entry, Handler, Output, ToolError};

struct Hosted {
    application: &'static str,
    tool: &'static str,
}

/// The tools of every application that the config has a section for.
pub fn tools(config: &Config) -> impl Iterator<Item = Entry> {
    config.applications().flat_map(|it| it.tools().iter().map(|tool| entry(it.name(), tool)))
}

fn entry(application: &'static str, tool: &ApplicationTool) -> Entry {
    Entry {
        name: tool.name.to_owned(),
        description: tool.description.to_owned(),
        signature: Signature::closed((tool.schema)()).into(),
        properties: tool.properties,
        lacks: |_, _| None,
        suits: |_| true,
        handler: Box::new(Hosted { application, tool: tool.name }),
    }
}

impl Handler for Hosted {
    fn run<'a>(&'a self, call: &'a Call, args: &'a Value) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let request = RunToolRequest {
                application: self.application.to_owned(),
                tool: self.tool.to_owned(),
                arguments_json: args.to_string(),
                turn: Some(call.turn.clone()),
            };
            Ok(Output::text(call.clients().applications().run_tool(request).await?.into_inner().content))
        })
    }
}
