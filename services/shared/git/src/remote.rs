//! Where a change goes, and how git logs in there.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use guildhall_config::{Env, Home};
use secrecy::{ExposeSecret, SecretString};

/// What git needs to find the operator's keys, proxy and certificates. It gets no other variable of ours.
const INHERITED: [&str; 11] = [
    "PATH",
    "HOME",
    "SSH_AUTH_SOCK",
    "GIT_SSH_COMMAND",
    "HTTPS_PROXY",
    "https_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "GIT_SSL_CAINFO",
];
/// These win over the operator's own git config, which is still read for its credential helpers.
const SETTINGS: [(&str, &str); 5] = [
    ("core.hooksPath", "/dev/null"),
    ("core.fsmonitor", "false"),
    // Refuses the other spellings that macOS and Windows have for `.git`.
    ("core.protectHFS", "true"),
    ("core.protectNTFS", "true"),
    // A redirect would take the headers to another host.
    ("http.followRedirects", "false"),
];
/// Nobody is there to answer a question.
pub(crate) const SSH: &str = "ssh -o BatchMode=yes";
/// A shell reads the command, so its paths come from variables.
const LEARN_HOSTS: &str = r#" -o StrictHostKeyChecking=accept-new -o "UserKnownHostsFile=\"$KNOWN_HOSTS\"""#;
const USE_KEY: &str = r#" -o IdentitiesOnly=yes -i "$SSH_KEY""#;

/// One branch of a repository.
pub struct Remote {
    pub(crate) address: String,
    /// The branch's short name. If there is no such branch, it starts from the default one.
    pub(crate) branch: String,
    /// Names and values to send over HTTP, such as `Authorization`.
    pub headers: Vec<(String, SecretString)>,
    pub ssh: Ssh,
    /// How long each git command may take.
    pub time_limit: Duration,
    env: Env,
}

/// Which keys SSH uses and trusts.
pub enum Ssh {
    /// The operator's keys and known hosts. `GIT_SSH_COMMAND` can choose others.
    System,
    /// A host's key is written to `known_hosts` at first use, and a changed one is refused.
    Managed { known_hosts: PathBuf, key: Option<PathBuf> },
}

impl Remote {
    /// `repository` is an SSH or HTTP address, or a path from the home. The branch is `main` unless one is named.
    pub fn new(home: &Home, env: &Env, repository: &str, branch: Option<&str>) -> Self {
        let in_home = || home.root().join(repository).to_string_lossy().into_owned();
        Self {
            address: if repository.contains(':') { repository.to_owned() } else { in_home() },
            branch: branch.unwrap_or("main").to_owned(),
            headers: Vec::new(),
            ssh: Ssh::System,
            time_limit: Duration::from_secs(60),
            env: env.clone(),
        }
    }

    /// Git's whole environment. Headers go by variable, so they are in no command line and no file.
    pub(crate) fn variables(&self) -> Vec<(String, OsString)> {
        let mut variables = Vec::new();
        let mut set = |name: &str, value: OsString| variables.push((name.to_owned(), value));
        for (name, value) in INHERITED.into_iter().filter_map(|name| Some((name, self.env.get(name)?))) {
            set(name, value.into());
        }
        set("GIT_TERMINAL_PROMPT", "0".into());
        set("GIT_ALLOW_PROTOCOL", "ssh:https:http:file".into());
        if let Ssh::Managed { known_hosts, key } = &self.ssh {
            set("GIT_SSH_COMMAND", [SSH, LEARN_HOSTS, if key.is_some() { USE_KEY } else { "" }].concat().into());
            set("KNOWN_HOSTS", known_hosts.into());
            key.iter().for_each(|key| set("SSH_KEY", key.into()));
        }
        let header = |(name, value): &(String, SecretString)| format!("{name}: {}", value.expose_secret());
        let headers = self.headers.iter().map(|it| ("http.extraHeader", header(it)));
        let settings: Vec<_> =
            SETTINGS.map(|(key, value)| (key, value.to_owned())).into_iter().chain(headers).collect();
        set("GIT_CONFIG_COUNT", settings.len().to_string().into());
        for (at, (key, value)) in settings.into_iter().enumerate() {
            set(&format!("GIT_CONFIG_KEY_{at}"), key.into());
            set(&format!("GIT_CONFIG_VALUE_{at}"), value.into());
        }
        variables
    }
}
