//! Which of the shell's variables a service gets, and which it would miss.

use std::collections::BTreeSet;

use guildhall_config::catalogue::{PRESETS, key_variables};
use guildhall_config::{Document, Env, Home, PLATFORMS};
use guildhall_rpc::Role;

use crate::Failure;

/// These hold no secret, so they may stand in a file that anyone can read.
const CARRIED: [&str; 4] = ["GUILDHALL_HTTP_ADDR", "GUILDHALL_LOG", "SSL_CERT_FILE", "SSL_CERT_DIR"];
/// Without one of these, the service would open another store and seem to have lost everything.
const CHOOSE_THE_STORE: [&str; 3] = ["GUILDHALL_REDIS_URL", "GUILDHALL_OBJECTS_URL", "GUILDHALL_NAMESPACE"];
/// A proxy's address may hold a password, and is not read from `.env`.
const PROXIES: [&str; 4] = ["HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy"];

/// The variables of the service's file.
pub fn carried(home: &str, shell: impl Fn(&str) -> Option<String>) -> Result<Vec<(String, String)>, Failure> {
    let (path, mut seen) = (shell("PATH").unwrap_or_default(), BTreeSet::new());
    // A relative entry would mean another folder to the service.
    let path: Vec<&str> = path.split(':').filter(|folder| folder.starts_with('/') && seen.insert(*folder)).collect();
    let names = Role::ALL.iter().map(|role| role.address_variable()).chain(CARRIED.map(str::to_owned));
    let mut variables = vec![("GUILDHALL_HOME".to_owned(), home.to_owned()), ("PATH".to_owned(), path.join(":"))];
    // It tells `up` that what it prints goes to a log, where no sign-in link belongs.
    variables.push(("GUILDHALL_SERVICE".to_owned(), "1".to_owned()));
    variables.extend(names.filter_map(|name| shell(&name).map(|value| (name, value))));
    variables.retain(|(_, value)| !value.is_empty());
    match variables.iter().find(|(_, value)| value.contains(char::is_control)) {
        Some((name, _)) => Err(Failure::refused(format!("{name} holds a control character; take it out"))),
        None => Ok(variables),
    }
}

/// Warns of what Guildhall reads from this shell and would not find as a service, which reads the config as `document`.
pub fn check(home: &Home, shell: &Env, document: &Document) -> Result<Vec<String>, Failure> {
    let (service, env_file) = (document.env(), home.env_file());
    let texts = [document.text(), &std::fs::read_to_string(&env_file).unwrap_or_default()].concat();
    let has_bucket = shell.get("GUILDHALL_OBJECTS_URL").is_some_and(|url| url.starts_with("s3:"));
    let known = known_names();
    let is_read = |name: &str| {
        ["GUILDHALL_", "OTEL_"].iter().any(|start| name.starts_with(start)) && name != "GUILDHALL_HOME"
            || has_bucket && name.starts_with("AWS_")
            || known.contains(name)
            // The service has these of its own.
            || texts.contains(&format!("${{{name}}}")) && !["HOME", "USER", "PATH"].contains(&name)
    };
    let names = shell.names().into_iter().filter(|name| is_read(name) && shell.get(name) != service.get(name));
    let missed: BTreeSet<String> = names.collect();

    let env_file = env_file.display();
    if let Some(name) = CHOOSE_THE_STORE.iter().find(|name| missed.contains(**name)) {
        return Err(Failure::refused(format!(
            "this shell sets {name}, and the service would use another store without it. Put it in {env_file}."
        )));
    }
    let mut warnings = Vec::new();
    if !missed.is_empty() {
        let names = Vec::from_iter(missed).join(", ");
        warnings.push(format!("Careful: the service does not get this shell's {names}. Put each in {env_file}."));
    }
    if let Some(name) = PROXIES.iter().find(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty())) {
        warnings.push(format!(
            "Careful: the service does not get this shell's {name}. If it needs a proxy, add that to its environment."
        ));
    }
    Ok(warnings)
}

/// The variables that providers and platforms are read from, even when the config does not name them.
fn known_names() -> BTreeSet<String> {
    let settings = PRESETS.iter().flat_map(|preset| [preset.address_variable, preset.model_variable]).flatten();
    let tokens = PLATFORMS.iter().flat_map(|platform| platform.all_tokens()).map(|(_, variable)| *variable);
    settings.chain(tokens).map(str::to_owned).chain(key_variables()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_path_keeps_each_absolute_folder_once_and_no_key_is_carried() {
        let shell = Env::from_pairs([("PATH", "/opt/bin:.::/usr/bin:bin:/opt/bin"), ("OPENAI_API_KEY", "a-key")]);
        let carried = carried("/home", |name| shell.get(name)).unwrap();
        let carried: Vec<_> = carried.iter().map(|(name, value)| format!("{name}={value}")).collect();
        assert_eq!(carried, ["GUILDHALL_HOME=/home", "PATH=/opt/bin:/usr/bin", "GUILDHALL_SERVICE=1"]);
    }
}
