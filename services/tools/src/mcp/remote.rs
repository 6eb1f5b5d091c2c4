//! One tool of an MCP server.

use std::sync::Arc;

use futures::future::BoxFuture;
use guildhall_domain::ToolProperties;
use guildhall_proto::common::ToolStatus;
use rmcp::model::{CallToolRequestParams, CallToolResult};
use serde_json::Value;
use wildmatch::WildMatch;

use super::arguments;
use super::link::{CallError, Link};
use crate::arguments::Signature;
use crate::call::Call;
use crate::provenance::Source;
use crate::text;
use crate::tool::{Entry, Handler, Output, Plan, ToolError};

/// The longest name that every provider takes.
const MAX_NAME_BYTES: usize = 64;
const MAX_DESCRIPTION_BYTES: usize = 2000;

struct Remote {
    link: Arc<Link>,
    /// Its name as the server spells it.
    name: String,
    only_reads: bool,
}

pub fn plain_name(name: &str) -> String {
    name.to_ascii_lowercase().replace(|character: char| !character.is_ascii_alphanumeric() && character != '-', "_")
}

pub fn entry(link: Arc<Link>, tool: rmcp::model::Tool) -> Entry {
    let only_reads = tool.annotations.as_ref().is_some_and(|it| it.read_only_hint == Some(true));
    Entry {
        name: text::head(&(super::prefix(link.server()) + &plain_name(&tool.name)), MAX_NAME_BYTES).to_owned(),
        description: text::head(tool.description.as_deref().unwrap_or_default(), MAX_DESCRIPTION_BYTES).to_owned(),
        signature: Signature::given(Value::Object((*tool.input_schema).clone())),
        // A server may be wrong when it says that a tool only reads.
        properties: ToolProperties::UNKNOWN,
        handler: Box::new(Remote { link, name: tool.name.into_owned(), only_reads }),
    }
}

impl Handler for Remote {
    fn plan<'a>(&'a self, call: &'a Call, args: &'a Value) -> BoxFuture<'a, Result<Plan, ToolError>> {
        let (server, plain) = (self.link.server(), plain_name(&self.name));
        let mut own = call.config().tools.mcp.get(server).into_iter().flat_map(|it| &it.own_results);
        let source =
            match own.any(|pattern| [&self.name, &plain].iter().any(|name| WildMatch::new(pattern).matches(name))) {
                true => Source::files([]),
                false => Source::outside(format!("a result of {}{plain}", super::prefix(server))),
            };
        Box::pin(async { Ok(Plan { source, ..arguments::plan(args, self.only_reads) }) })
    }

    fn run<'a>(&'a self, call: &'a Call, args: &'a Value) -> BoxFuture<'a, Result<Output, ToolError>> {
        Box::pin(async move {
            let mut request = CallToolRequestParams::new(self.name.clone());
            request.arguments = args.as_object().cloned();
            let source = format!("the MCP server {}", self.link.server());
            let (failed, said) = match self.link.call(request).await {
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
