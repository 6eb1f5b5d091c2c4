//! An MCP server's tool in the pipeline. It is checked like any other tool, and is red unless the config says otherwise.

mod arguments;

use std::sync::Arc;

use futures::future::BoxFuture;
use guildhall_domain::ToolProperties;
use guildhall_proto::common::ToolStatus;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde_json::Value;
use wildmatch::WildMatch;

use crate::call::Call;
use crate::mcp::{CallError, RemoteTool, plain_name, prefix};
use crate::provenance::Source;
use crate::text;
use crate::tool::{Entry, Handler, Output, Plan, ToolError};

pub fn entry(tool: Arc<RemoteTool>) -> Entry {
    Entry {
        name: tool.name.clone(),
        description: tool.description.clone(),
        signature: tool.signature.clone(),
        // A server may be wrong when it says that a tool only reads.
        properties: ToolProperties::UNKNOWN,
        lacks: |_, _| None,
        suits: |_| true,
        handler: Box::new(Remote(tool)),
    }
}

struct Remote(Arc<RemoteTool>);

impl Handler for Remote {
    fn is_external(&self) -> bool {
        true
    }

    fn plan<'a>(&'a self, call: &'a Call, args: &'a Value) -> BoxFuture<'a, Result<Plan, ToolError>> {
        let (server, plain) = (self.0.link.server(), plain_name(&self.0.remote_name));
        let mut own = call.config().tools.mcp.get(server).into_iter().flat_map(|it| &it.own_results);
        let source = match own
            .any(|pattern| [&self.0.remote_name, &plain].iter().any(|name| WildMatch::new(pattern).matches(name)))
        {
            true => Source::files([]),
            false => Source::outside(format!("a result of {}{plain}", prefix(server))),
        };
        Box::pin(async { Ok(Plan { source, ..arguments::plan(args, self.0.only_reads) }) })
    }

    fn run<'a>(&'a self, call: &'a Call, args: &'a Value) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let mut request = CallToolRequestParams::new(self.0.remote_name.clone());
            request.arguments = args.as_object().cloned();
            let source = format!("the MCP server {}", self.0.link.server());
            let (failed, said) = match self.0.link.call(request).await {
                Ok(result) => (result.is_error == Some(true), words(result)),
                Err(CallError::Answered(error)) => (true, error),
                Err(CallError::Unanswered(why)) => return Err(ToolError::Unknown(why)),
            };
            let said =
                text::as_data(&source, &text::fit(call.settings.redactor.mask_known(said), text::MAX_PAGE_BYTES));
            Ok(if failed {
                Output { status: ToolStatus::Failed, ..Output::text(format!("Failed: {said}")) }
            } else {
                Output::text(said)
            })
        })
    }
}

fn words(result: CallToolResult) -> String {
    if let Some(structured) = result.structured_content.filter(|_| result.content.is_empty()) {
        return structured.to_string();
    }
    let parts = result.content.iter().map(|part| {
        let embedded =
            || serde_json::to_value(part.as_resource()?).ok()?["resource"]["text"].as_str().map(str::to_owned);
        let plain = part.as_text().map(|part| part.text.clone());
        plain.or_else(embedded).unwrap_or_else(|| "[a part that is not text]".to_owned())
    });
    parts.collect::<Vec<_>>().join("\n")
}
