//! Entries that have the right shape and can never work. The services skip them silently, so lint reports them.

use guildhall_config::{CallMatch, CallRule, Config, EXAMPLE_PLATFORM, HardLimit, Secret, SharedFolder, WILDCARD};
use guildhall_domain::{Audience, PersonId};
use indexmap::IndexMap;
use tonic::codegen::http::{HeaderName, Uri};

use super::finding::{self, Finding};
use crate::decide::Patterns;

pub(super) fn check(config: &Config) -> Vec<Finding> {
    let (tools, mut check) = (&config.tools, Check(Vec::new()));
    check.patterns("messages", &config.messages.group_chat.mention_patterns);
    check.calls("tools", &tools.rules, &tools.limits);
    check.folders(config, "agents.defaults", &config.agents.defaults.shared_folders);
    for (index, agent) in config.agents.list.iter().enumerate() {
        let path = format!("agents.list[{index}]");
        check.patterns(&path, &agent.group_chat.mention_patterns);
        check.calls(&format!("{path}.tools"), &agent.tools.rules, &agent.tools.limits);
        check.folders(config, &path, &agent.shared_folders);
    }
    let fix = "write one host or host:port, with no http://, path or *, and a non-ASCII name as xn--…";
    check.each("tools.web.fetch.allowHosts", &tools.web.fetch.allow_hosts, "matches no host", fix, |host| {
        !host.contains(['*', '@'])
            && address(&format!("http://{host}/")).is_some_and(|it| it.authority().is_some_and(|it| it == host))
    });
    for (name, server) in &tools.mcp {
        check.endpoint(&format!("tools.mcp.{name}"), server.url.as_deref(), &server.headers);
    }
    for (name, target) in &tools.publish {
        check.endpoint(&format!("tools.publish.{name}"), target.url.as_deref(), &target.headers);
    }
    for (name, provider) in &config.models.providers {
        check.endpoint(&format!("models.providers.{name}"), None, &provider.headers);
    }
    check.address("tools.web.search.baseUrl", tools.web.search.base_url.as_deref());
    check.0
}

fn address(text: &str) -> Option<Uri> {
    text.parse().ok().filter(|it: &Uri| text.is_ascii() && it.host().is_some_and(|host| !host.is_empty()))
}

struct Check(Vec<Finding>);

impl Check {
    fn add(&mut self, path: String, message: String, fix: &str) {
        self.0.push(finding::warning("unusable-entry", path, message, fix));
    }

    /// An entry with a variable that is not set has a finding of its own.
    fn each(&mut self, path: &str, entries: &[String], fault: &str, fix: &str, works: impl Fn(&str) -> bool) {
        for (index, entry) in entries.iter().enumerate().filter(|(_, it)| !it.contains("${") && !works(it)) {
            self.add(format!("{path}[{index}]"), format!("{entry:?} {fault}"), fix);
        }
    }

    fn patterns(&mut self, owner: &str, patterns: &Option<Vec<String>>) {
        let (path, fix) = (format!("{owner}.groupChat.mentionPatterns"), "make it shorter, or repeat less");
        self.each(&path, patterns.as_deref().unwrap_or_default(), "can't be compiled, so it calls nobody", fix, |it| {
            // Its syntax has been checked. Compiling is slow, and fails only where a pattern grows too large.
            (it.len() < 100 && !it.contains('{')) || Patterns::compile(it).is_ok()
        });
    }

    fn calls(&mut self, owner: &str, rules: &[CallRule], limits: &[HardLimit]) {
        for (index, rule) in rules.iter().enumerate() {
            self.call_match(&format!("{owner}.rules[{index}].when"), &rule.when);
        }
        for (index, limit) in limits.iter().enumerate() {
            self.call_match(&format!("{owner}.limits[{index}].when"), &limit.when);
        }
    }

    fn call_match(&mut self, path: &str, when: &CallMatch) {
        if [&when.path, &when.host, &when.recipient, &when.command].iter().filter(|it| !it.is_empty()).count() > 1 {
            let message = "no call has more than one of path, host, recipient and command, so this matches no call";
            self.add(path.to_owned(), message.to_owned(), "write one entry for each");
        }
        let fix = "write the host alone, such as \"*.example.com\", and a non-ASCII name as xn--…";
        self.each(&format!("{path}.host"), &when.host, "matches no host", fix, |host| {
            host.is_ascii()
                && !host.contains(['/', ' '])
                && !host.ends_with('.')
                && (host.starts_with('[') || !host.contains(':'))
        });
        let fix = "write it as the agent does, such as \"drafts/*\" or \"shared/site/*\"";
        self.each(&format!("{path}.path"), &when.path, "matches no file", fix, |file| {
            file.trim_start_matches("./").split('/').all(|name| !matches!(name, "" | "." | ".." | "~"))
        });
    }

    fn folders(&mut self, config: &Config, owner: &str, folders: &IndexMap<String, SharedFolder>) {
        let is_one = |id: &str| !matches!(id, "" | WILDCARD);
        let names_one = |platform: &str, id: &str| config.channels.is_source(platform) && is_one(id);
        let fix = &format!("name one, such as \"room:{EXAMPLE_PLATFORM}:2001\"");
        let is_somebody = |audience: &str| match audience.parse() {
            Ok(Audience::Person(person)) => {
                names_one(person.platform(), person.local_id())
                    || person == PersonId::linked(person.local_id()) && is_one(person.local_id())
            }
            Ok(Audience::Room(room)) => names_one(room.platform(), room.local_id()),
            _ => true,
        };
        for (name, folder) in folders {
            let path = format!("{owner}.sharedFolders.{name}");
            let audiences = folder.audiences.as_deref().unwrap_or_default();
            self.each(&format!("{path}.audiences"), audiences, "names no person and no room", fix, is_somebody);
            if (1..=config.skills.load.extra_dirs.len()).any(|number| *name == format!("skills-{number}")) {
                self.add(path, format!("shared/{name} is a folder of skills.load.extraDirs"), "choose another name");
            }
        }
    }

    fn endpoint(&mut self, path: &str, url: Option<&str>, headers: &IndexMap<String, Secret>) {
        self.address(&format!("{path}.url"), url);
        for name in headers.keys().filter(|name| HeaderName::try_from(*name).is_err()) {
            let fix = "write the name alone, with no colon or space";
            self.add(format!("{path}.headers.{name}"), format!("{name:?} can't be a header's name"), fix);
        }
    }

    /// The address is not quoted, since it may hold a key.
    fn address(&mut self, path: &str, url: Option<&str>) {
        let is_web = |url: &str| {
            url.split_once("://").is_some_and(|(scheme, rest)| {
                ["http", "https"].iter().any(|it| it.eq_ignore_ascii_case(scheme)) && !rest.is_empty()
            })
        };
        if url.is_some_and(|url| !url.contains("${") && !is_web(url)) {
            self.add(path.to_owned(), format!("{path} is not a web address"), "start it with http:// or https://");
        }
    }
}
