//! Checks of the machine that this process runs on.

use std::collections::HashSet;
use std::path::Path;

use guildhall_config::{Config, Env, Home, catalogue};
use guildhall_report::{Checkup, Finding};
use guildhall_rpc::Role;
use rustix::fs::Access;
use url::Url;

const LOW_DISK_BYTES: u64 = 100 << 20;
/// Files and variables that only a container has.
const CONTAINER_FILES: [&str; 2] = ["/.dockerenv", "/run/.containerenv"];
const CONTAINER_VARIABLES: [&str; 2] = ["container", "KUBERNETES_SERVICE_HOST"];

pub fn check_volumes(home: &Home, config: &Config, checkup: &mut Checkup) {
    let mut findings: Vec<Finding> = [home.root(), &home.data()].into_iter().filter_map(unwritable).collect();
    for agent in &config.agents.list {
        let path = format!("{}.workspace", config.agent_path(&agent.id));
        findings.extend(unwritable(&home.workspace(agent)).map(|finding| finding.at(path)));
    }
    let free = rustix::fs::statvfs(home.root()).map(|disk| disk.f_bavail.saturating_mul(disk.f_frsize));
    if let Some(free) = free.ok().filter(|free| *free < LOW_DISK_BYTES) {
        let message = format!("the home's disk has {} MiB free", free >> 20);
        findings.push(Finding::warning("volume", message, "free some space"));
    }
    if findings.is_empty() {
        checkup.passed.push("the home and the workspaces can be written".to_owned());
    }
    checkup.findings.extend(findings);
}

/// A missing folder is made when it is first needed, so then its nearest ancestor is checked.
fn unwritable(folder: &Path) -> Option<Finding> {
    let existing = folder.ancestors().find(|ancestor| ancestor.exists()).unwrap_or(folder);
    if existing.is_dir() && rustix::fs::access(existing, Access::WRITE_OK).is_ok() {
        return None;
    }
    let message = format!("{} is not a folder that this user can write to", existing.display());
    Some(Finding::warning("volume", message, "give it to the user that runs the services, and mount it read-write"))
}

/// Addresses that are meant for the host, but that reach only the container.
pub fn loopback_addresses(config: &Config, env: &Env) -> Vec<Finding> {
    let in_container = CONTAINER_FILES.iter().any(|file| Path::new(file).exists())
        || CONTAINER_VARIABLES.iter().any(|name| env.get(name).is_some());
    // Services that reach each other over loopback share this network, and then a loopback address may be right.
    let services_apart =
        env.get(&Role::Runtime.address_variable()).is_some_and(|address| !is_loopback(&format!("http://{address}")));
    if !in_container || !services_apart {
        return Vec::new();
    }
    let names = config.agents.list.iter().flat_map(|agent| config.models_in(agent, env, catalogue::today()));
    let models = names.filter_map(|name| config.model(&name, env).ok());
    let tools = &config.tools;
    let mut addresses: Vec<_> =
        models.map(|it| (format!("models.providers.{}.baseUrl", it.provider), Some(it.base_url))).collect();
    addresses.extend(tools.mcp.iter().map(|(name, it)| (format!("tools.mcp.{name}.url"), it.url.clone())));
    addresses.extend(tools.publish.iter().map(|(name, it)| (format!("tools.publish.{name}.url"), it.url.clone())));
    addresses.push(("tools.web.search.baseUrl".to_owned(), tools.web.search.base_url.clone()));
    let mut seen = HashSet::new();
    addresses.retain(|(path, url)| url.as_deref().is_some_and(is_loopback) && seen.insert(path.clone()));
    let finding = |(path, _): (String, _)| {
        let message = format!("{path} is a loopback address, which in a container is the container itself");
        let fix = "write host.docker.internal as the host, to reach this computer";
        Finding::warning("loopback-in-container", message, fix).at(path)
    };
    addresses.into_iter().map(finding).collect()
}

fn is_loopback(url: &str) -> bool {
    Url::parse(url).is_ok_and(|url| catalogue::is_loopback(&url))
}
