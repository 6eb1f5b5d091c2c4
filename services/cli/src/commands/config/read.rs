//! `config get`, `history`, `diff` and `schema`.

use clap::Args;
use guildhall_config::json_schema;
use guildhall_proto::router::{DiffConfigRequest, GetConfigRequest, ListConfigVersionsRequest};
use guildhall_router::versions::read_key;
use serde_json::{Value, json};
use tonic::Status;

use super::findings::{difference_json, difference_text};
use super::{client, running_router};
use crate::json::shapes;
use crate::pages::read_pages;
use crate::{Cli, Exit, Outcome, output};

const SHOWN_PATHS: usize = 4;

#[derive(Args)]
pub struct GetArguments {
    /// A key, such as agents.list[0].model or agents.list.herald.model
    path: Option<String>,
    /// Read this version, not the one that serves
    #[arg(long)]
    version: Option<u64>,
}

/// With no router running, it reads the file.
pub async fn get(arguments: GetArguments, cli: &Cli) -> Outcome {
    let path = arguments.path.unwrap_or_default();
    let router = if arguments.version.is_some() { Some(client(cli)?) } else { running_router(cli).await };
    let (version, value, text) = match router {
        Some(mut router) => {
            let request = GetConfigRequest { path: path.clone(), version: arguments.version.unwrap_or(0) };
            let read = router.get_config(request).await?.into_inner();
            (Some(read.version), serde_json::from_str(&read.value_json)?, read.text)
        }
        None => {
            let text = cli.document()?.masked_text().to_owned();
            (None, read_key(&text, &path).map_err(Status::from)?, text)
        }
    };
    cli.show(&json!({ "version": version, "path": path, "value": value }), || match &value {
        _ if path.is_empty() => text.trim_start_matches('\u{feff}').trim_end().to_owned(),
        Value::String(plain) => plain.clone(),
        other => format!("{other:#}"),
    });
    Ok(Exit::Fine)
}

#[derive(Args)]
pub struct HistoryArguments {
    /// How many versions to list
    #[arg(long, default_value_t = 50)]
    limit: usize,
}

pub async fn history(arguments: &HistoryArguments, cli: &Cli) -> Outcome {
    let (router, page_size) = (client(cli)?, arguments.limit.try_into().unwrap_or(u32::MAX));
    let request = ListConfigVersionsRequest { page_size, ..Default::default() };
    let versions = read_pages!(router.list_config_versions(request).versions, arguments.limit).await?;
    cli.show_list("versions", &versions, version_json, || {
        let rows = versions.iter().map(|version| {
            let paths = &version.changed_paths;
            let more = if paths.len() > SHOWN_PATHS { ", …" } else { "" };
            let changed = paths[..paths.len().min(SHOWN_PATHS)].join(", ") + more;
            [version.number.to_string(), output::time(version.create_time), version.origin.clone(), changed]
        });
        output::table(&["VERSION", "TIME", "ORIGIN", "CHANGED"], rows)
    });
    Ok(Exit::Fine)
}

shapes! {
    fn version_json(router::ConfigVersionSummary) { version: number, time: create_time, origin, changed: changed_paths }
}

#[derive(Args)]
pub struct DiffArguments {
    /// The earlier version [default: the config before the present one]
    from: Option<u64>,
    /// The later version [default: the one that serves]
    to: Option<u64>,
}

pub async fn diff(arguments: &DiffArguments, cli: &Cli) -> Outcome {
    let request =
        DiffConfigRequest { from_version: arguments.from.unwrap_or(0), to_version: arguments.to.unwrap_or(0) };
    let compared = client(cli)?.diff_config(request).await?.into_inner();
    let (from, to, difference) = (compared.from_version, compared.to_version, compared.difference.unwrap_or_default());
    let mut report = difference_json(&difference);
    report["from"] = from.into();
    report["to"] = to.into();
    cli.show(&report, || match difference.diff.as_str() {
        "" => format!("Versions {from} and {to} say the same."),
        _ => format!("--- version {from}\n+++ version {to}\n{}", difference_text(&difference)),
    });
    Ok(Exit::Fine)
}

pub fn schema(cli: &Cli) -> Outcome {
    cli.show(json_schema(), || format!("{:#}", json_schema()));
    Ok(Exit::Fine)
}
