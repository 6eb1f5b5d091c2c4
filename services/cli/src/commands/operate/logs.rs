//! `guildhall logs`.

use std::time::Duration;

use clap::Args;
use guildhall_proto::gateway::ListLogsRequest;
use guildhall_rpc::Role;
use guildhall_rpc::telemetry::format_line;
use tonic::Code;

use super::admin;
use crate::json::shapes;
use crate::{Cli, Exit, Outcome};

const PAGE: u32 = 1000;
const POLL: Duration = Duration::from_millis(300);

#[derive(Args)]
pub struct Arguments {
    /// Keep printing new lines, through restarts
    #[arg(long, short)]
    follow: bool,
    /// How many of the latest lines to start with
    #[arg(long, short = 'n', default_value_t = 100, value_parser = clap::value_parser!(u32).range(1..=i64::from(PAGE)))]
    lines: u32,
    /// Only this role's lines
    #[arg(long)]
    role: Option<Role>,
}

pub async fn run(arguments: &Arguments, cli: &Cli) -> Outcome {
    let mut admin = admin(cli)?;
    let mut page = admin.list_logs(ListLogsRequest { page_size: PAGE, page_token: String::new() }).await?.into_inner();
    let mut limit = arguments.lines as usize;
    loop {
        let lines: Vec<_> =
            page.lines.drain(..).filter(|line| arguments.role.is_none_or(|role| line.role == role.name())).collect();
        for line in &lines[lines.len().saturating_sub(limit)..] {
            cli.show_message(line, line_json, || format_line(line));
        }
        if !arguments.follow {
            return Ok(Exit::Fine);
        }
        limit = usize::MAX;
        tokio::time::sleep(POLL).await;
        match admin.list_logs(ListLogsRequest { page_size: PAGE, page_token: page.next_page_token.clone() }).await {
            Err(status) if status.code() == Code::Unavailable => {}
            next => page = next?.into_inner(),
        }
    }
}

shapes! {
    fn line_json(common::LogLine) { time: create_time, level, role, text, trace_id }
}
