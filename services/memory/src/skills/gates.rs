//! The declared requirements that keep a skill out of the prompt.

use guildhall_config::parse_json5;
use guildhall_store::Snapshot;
use serde_json::Value;

use super::manifest::Manifest;

/// Each requirement of the system and the config that is not met, with its remedy. Only the sandbox knows of programs.
pub fn unmet(manifest: &Manifest, snapshot: &Snapshot) -> Vec<String> {
    let Manifest { name, requires, primary_env, .. } = manifest;
    let this_os = if cfg!(target_os = "macos") { "darwin" } else { std::env::consts::OS };
    if !requires.os.is_empty() && !requires.os.iter().any(|os| os.eq_ignore_ascii_case(this_os)) {
        return vec![format!("runs only on {}", requires.os.join(" or "))];
    }
    if !requires.are_gates {
        return Vec::new();
    }
    let given = snapshot.config().skills.script_env(name, primary_env);
    let is_set =
        |variable: &str| snapshot.env.get(variable).is_some() || given.iter().any(|(name, _)| *name == variable);
    let variables = requires.env.iter().filter(|it| !is_set(it)).map(|it| lack_of_variable(manifest, it));
    let keys = requires.config.iter().filter(|path| !is_on(path, snapshot));
    variables.chain(keys.map(|path| format!("needs {path} to be set in the config"))).collect()
}

pub fn lack_of_variable(Manifest { name, primary_env, .. }: &Manifest, variable: &str) -> String {
    let key = if variable == primary_env { "apiKey".to_owned() } else { format!("env.{variable}") };
    format!("needs the variable {variable}; set skills.entries.{name}.{key} to \"${{{variable}}}\"")
}

/// The declared programs that are missing. A choice of programs is one entry, as `a or b`.
pub fn missing_programs(manifest: &Manifest, has: impl Fn(&str) -> bool) -> Vec<String> {
    let (all, any) = (&manifest.requires.bins, &manifest.requires.any_bins);
    let choice = (!any.is_empty() && !any.iter().any(|program| has(program))).then(|| any.join(" or "));
    all.iter().filter(|program| !has(program)).cloned().chain(choice).collect()
}

fn is_on(config_path: &str, snapshot: &Snapshot) -> bool {
    let config = parse_json5(snapshot.document.masked_text()).unwrap_or_default();
    let value = config_path.split('.').fold(&config, |value, key| &value[key]);
    ![Value::Null, false.into(), 0.into(), "".into()].contains(value)
}
