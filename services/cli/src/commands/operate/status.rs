//! `guildhall status`.

use clap::Args;
use guildhall_doctor::HomeAccess;
use guildhall_proto::gateway::{GetStatusRequest, GetStatusResponse};
use serde_json::json;

use super::admin;
use super::health::{self, Check, State};
use crate::commands::sessions::usage::{Group, usage_table};
use crate::json::{merge, shapes};
use crate::{Cli, Exit, Outcome, output};

const MEBIBYTE: u64 = 1024 * 1024;
/// The findings of `doctor` that a plain status shows too.
const ALREADY_CHECKED: [&str; 3] = ["service-down", "redis-durability", "config-not-serving"];

#[derive(Args)]
pub struct Arguments {
    /// Also ask the platforms about each bot, and check model keys and folders
    #[arg(long)]
    deep: bool,
    /// Also show tokens and cost, by agent unless you name another
    #[arg(long, value_enum, value_name = "BY", num_args = 0..=1, default_missing_value = "agent")]
    usage: Option<Group>,
    /// How many days of usage, today included
    #[arg(long, default_value_t = 7, requires = "usage")]
    days: u32,
}

pub async fn run(arguments: &Arguments, cli: &Cli) -> Outcome {
    let status = admin(cli)?.get_status(GetStatusRequest {}).await?.into_inner();
    let mut checks = health::everything(cli).await?;
    let risks = status.redis.iter().flat_map(|redis| &redis.risks);
    checks.extend(risks.map(|risk| Check::new("redis", State::Warning, risk)));
    if arguments.deep {
        let (doctor, clients) = (cli.checks(HomeAccess::Whole), cli.clients()?);
        let found = doctor.live(doctor.load().ok().as_ref(), Ok(&clients)).await.findings.into_iter();
        let new = found.filter(|finding| !ALREADY_CHECKED.contains(&finding.code.as_str()));
        checks.extend(new.map(|finding| {
            let detail = format!("{}; {}", finding.message, finding.fix);
            Check::new(finding.code, State::Failing, detail.trim_end_matches("; "))
        }));
    }
    let mut fields =
        merge([json!({ "ok": health::passes(&checks) }), status_json(&status), json!({ "checks": checks })]);
    let mut text = text(&status, &checks);
    if let Some(group) = arguments.usage {
        let (usage, table) = usage_table(cli, group, arguments.days, String::new()).await?;
        (fields["usage"], text) = (usage, format!("{text}\n\n{table}"));
    }
    cli.show(&fields, || text);
    Ok(Exit::fine_if(health::passes(&checks)))
}

shapes! {
    fn status_json(gateway::GetStatusResponse) {
        config_version,
        replicas { role, name, config_version, started: start_time },
        queues { queue, partition, depth, oldest_seconds: oldest_age_seconds },
        redis { version, used_bytes, max_bytes },
    }
}

fn text(status: &GetStatusResponse, checks: &[Check]) -> String {
    let redis = status.redis.clone().unwrap_or_default();
    let limit = match redis.max_bytes {
        0 => "no limit".to_owned(),
        bytes => format!("{} MiB", bytes / MEBIBYTE),
    };
    let replicas = status
        .replicas
        .iter()
        .map(|replica| [replica.name.clone(), replica.config_version.to_string(), output::time(replica.start_time)]);
    let queues = status.queues.iter().map(|queue| {
        let oldest = format!("{:.1} s", queue.oldest_age_seconds);
        [format!("{} {}", queue.queue, queue.partition), queue.depth.to_string(), oldest]
    });
    [
        health::table(checks),
        output::table(&["REPLICA", "CONFIG", "STARTED"], replicas),
        if status.queues.is_empty() {
            "No work waits.".to_owned()
        } else {
            output::table(&["QUEUE", "WAITING", "OLDEST"], queues)
        },
        format!("Redis {} uses {} MiB, of {limit}.", redis.version, redis.used_bytes.div_ceil(MEBIBYTE)),
    ]
    .join("\n\n")
}
