//! Runs agents' tool calls under their policy, and keeps receipts, approvals and the audit log.
//!
//! Every call goes through `pipeline`. A tool is one file in `builtin`.

mod application;
mod approvals;
mod arguments;
pub mod audit;
mod baseline;
mod browser;
mod builtin;
mod call;
mod catalogue;
mod checked;
mod clock;
mod files;
mod guarded;
mod mcp;
mod media;
pub mod net;
mod output;
mod pipeline;
mod plan;
mod processes;
mod provenance;
mod redact;
mod remote;
mod resume;
pub mod sandbox;
mod service;
mod settings;
mod software;
mod steps;
mod stopping;
mod text;
mod tiers;
mod tool;
mod toolbox;

use std::time::Duration;

use guildhall_proto::tools::approval_service_server::ApprovalServiceServer;
use guildhall_proto::tools::audit_service_server::AuditServiceServer;
use guildhall_proto::tools::tools_service_server::ToolsServiceServer;
use guildhall_rpc::{Context, Serving, StartError};
use guildhall_store::DRAIN_TIME;
use tonic::service::Routes;

pub use crate::approvals::visible;
pub use crate::arguments::CHECKER as ARGUMENT_CHECKER;
pub use crate::text::as_data;
use crate::toolbox::Toolbox;

guildhall_text::phrases!();

/// Runs the service until it is told to stop.
pub fn run(context: Context) -> Serving {
    Box::pin(serve(context))
}

async fn serve(context: Context) -> Result<(), StartError> {
    let toolbox = Toolbox::new(&context, context.config().await?);
    let routes = Routes::new(ToolsServiceServer::new(service::Tools(toolbox.clone())))
        .add_service(ApprovalServiceServer::new(approvals::Approvals(toolbox.clone())))
        .add_service(AuditServiceServer::new(audit::Audit::new(toolbox.clone())))
        .add_service(mcp::oauth::service(toolbox.clone()))
        .add_service(baseline::service(toolbox.clone()))
        .add_service(steps::service(toolbox.clone()));
    let stop = context.shutdown.clone();
    let serve = async {
        let _stop_the_rest = stop.clone().drop_guard();
        context.server.serve(routes).await
    };
    let drain = async {
        stop.cancelled().await;
        toolbox.calls.close();
        tokio::time::timeout(DRAIN_TIME, toolbox.calls.wait()).await.ok();
        browser::close_unused_for(Duration::ZERO).await;
    };
    let (served, ..) = tokio::join!(
        serve,
        drain,
        approvals::run(&toolbox, &stop),
        resume::run(&toolbox, &stop),
        audit::keep_chaining(&toolbox, &stop),
        files::git::keep_recovering(&toolbox.home, &stop),
        stop.run_until_cancelled(processes::keep_reporting_losses(&toolbox)),
        stop.run_until_cancelled(browser::keep_closing_idle()),
        stop.run_until_cancelled(toolbox.follow_config()),
    );
    served
}
