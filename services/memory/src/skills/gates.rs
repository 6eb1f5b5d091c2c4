//! What a skill requires of the machine and the config.

use std::os::unix::fs::PermissionsExt;

use guildhall_config::{Env, parse_json5};
use guildhall_store::Snapshot;
use serde_json::Value;

use super::manifest::Manifest;

/// The first requirement that is not met, with its remedy.
pub fn unmet(manifest: &Manifest, snapshot: &Snapshot) -> Option<String> {
    let Manifest { name, requires, primary_env, .. } = manifest;
    let env = &snapshot.env;
    let this_os = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    if !requires.os.is_empty() && !requires.os.iter().any(|os| os == this_os) {
        return Some(format!("runs only on {}", requires.os.join(" or ")));
    }
    if let Some(program) = requires.bins.iter().find(|program| !is_on_path(program, env)) {
        return Some(format!("needs the program {program}; install it on the PATH"));
    }
    if !requires.any_bins.is_empty() && !requires.any_bins.iter().any(|program| is_on_path(program, env)) {
        return Some(format!("needs one of the programs {}; install it on the PATH", requires.any_bins.join(", ")));
    }
    let given = snapshot.config().skills.script_env(name, primary_env);
    let is_set = |variable: &str| env.get(variable).is_some() || given.iter().any(|(name, _)| *name == variable);
    if let Some(variable) = requires.env.iter().find(|variable| !is_set(variable)) {
        return Some(format!("needs the variable {variable}; set skills.entries.{name}.env.{variable}"));
    }
    let unset = requires.config.iter().find(|path| !is_on(path, snapshot))?;
    Some(format!("needs {unset} to be set in the config"))
}

fn is_on_path(program: &str, env: &Env) -> bool {
    let is_program = |file: std::fs::Metadata| file.is_file() && file.permissions().mode() & 0o111 != 0;
    std::env::split_paths(&env.get("PATH").unwrap_or_default())
        .any(|dir| dir.join(program).metadata().is_ok_and(is_program))
}

fn is_on(config_path: &str, snapshot: &Snapshot) -> bool {
    let config = parse_json5(snapshot.document.masked_text()).unwrap_or_default();
    let value = config_path.split('.').fold(&config, |value, key| &value[key]);
    ![Value::Null, false.into(), 0.into(), "".into()].contains(value)
}
