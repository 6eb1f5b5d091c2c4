//! Tool settings that parse, and could never work.

use std::path::Path;

use super::checks::invalid;
use crate::normalize;
use crate::{Config, ConfigError, GuardedNumbers, SearchEngine};

pub(super) fn check(config: &Config) -> Vec<ConfigError> {
    let (tools, mut errors) = (&config.tools, Vec::new());
    let mut one_of = |path: String, set: [bool; 2], keys: &str| {
        if set[0] == set[1] {
            errors.push(invalid(
                &path,
                format!("{path} needs exactly one of its two location keys"),
                &format!("set either {keys}"),
            ));
        }
    };
    for (name, target) in &tools.publish {
        one_of(
            format!("tools.publish.{name}"),
            [target.url.is_some(), target.repository.is_some()],
            "url or repository",
        );
    }
    for (name, server) in &tools.mcp {
        one_of(format!("tools.mcp.{name}"), [server.command.is_some(), server.url.is_some()], "command or url");
    }
    for (name, server) in &tools.mcp {
        let (path, oauth) = (format!("tools.mcp.{name}.oauth"), &server.oauth);
        if oauth.client_secret.is_some() && oauth.client_id.is_none() {
            errors.push(invalid(&path, "it has a clientSecret and no client".to_owned(), "set clientId too"));
        }
        if let Some(Err(why)) = oauth.redirect_url.as_deref().map(url::Url::parse) {
            errors.push(invalid(
                &path,
                format!("its redirectUrl is no address: {why}"),
                "write it whole, from http://",
            ));
        }
    }
    if tools.web.search.provider == SearchEngine::Searxng && tools.web.search.base_url.is_none() {
        errors.push(invalid("tools.web.search", "SearXNG has no address".to_owned(), "set baseUrl to your instance"));
    }
    errors.extend(unreachable_guards("tools", &tools.guarded_numbers));
    errors.extend(unusable_hosts("tools.exec.hosts", tools.exec.hosts.iter().flatten()));
    for (name, skill) in &config.skills.entries {
        errors.extend(unusable_hosts(&format!("skills.entries.{name}.hosts"), &skill.hosts));
    }
    for (index, agent) in config.agents.list.iter().enumerate() {
        let hosts = agent.tools.exec.hosts.iter().flatten();
        errors.extend(unusable_hosts(&format!("agents.list[{index}].tools.exec.hosts"), hosts));
        errors.extend(unreachable_guards(&format!("agents.list[{index}].tools"), &agent.tools.guarded_numbers));
    }
    errors
}

fn unusable_hosts<'a>(path: &str, hosts: impl IntoIterator<Item = &'a String>) -> Vec<ConfigError> {
    let is_host = |host: &str| {
        let is_plain = host.chars().all(|it| it.is_ascii_alphanumeric() || "*.-_:[]".contains(it));
        is_plain && url::Url::parse(&format!("https://{}", host.replace('*', "a"))).is_ok()
    };
    let error = |(index, host): (usize, &String)| {
        let fix = "write the name alone, such as \"api.github.com\", \"*.example.com\" or \"db.example.com:5432\"";
        invalid(&format!("{path}[{index}]"), format!("{host:?} is not a host, so nothing would be reached"), fix)
    };
    hosts.into_iter().enumerate().filter(|(_, host)| !is_host(host)).map(error).collect()
}

fn unreachable_guards(owner: &str, guards: &[GuardedNumbers]) -> Vec<ConfigError> {
    let astray = guards
        .iter()
        .enumerate()
        .filter(|(_, guard)| normalize(Path::new(&guard.file)).is_none() || guard.file.contains('*'));
    let error = |(index, guard): (usize, &GuardedNumbers)| {
        let message = format!("{:?} is not one file of the workspace, so nothing would be guarded", guard.file);
        let fix = "write it as the agent does, such as \"strategy.json\" or \"shared/team/weights.yaml\"";
        invalid(&format!("{owner}.guardedNumbers[{index}].file"), message, fix)
    };
    astray.map(error).collect()
}

#[cfg(test)]
mod tests {
    use crate::{Document, Env};

    #[test]
    fn settings_that_could_never_work_are_refused_at_their_key() {
        let text = "{tools: {publish: {blog: {}}, web: {search: {provider: 'searxng'}},
                             mcp: {a: {command: 'a', url: 'b', oauth: {clientSecret: 's', redirectUrl: '/back'}}},
                             exec: {hosts: ['https://a.test/']},
                             guardedNumbers: [{file: 'ok.json'}, {file: '/srv/weights.json'}]}}";
        let refusal = Document::parse(text, &Env::default()).unwrap_err().to_string();
        for named in [
            "url or repository",
            "command or url",
            "set clientId",
            "is no address",
            "set baseUrl",
            "/srv/weights.json",
            "is not a host",
        ] {
            assert!(refusal.contains(named), "{refusal}");
        }
    }
}
