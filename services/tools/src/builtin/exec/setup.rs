//! What a command finds around it: the host's files, its home, and its variables.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use guildhall_policy::{HOME_ALIASES, SANDBOX_HOME};

use super::stage::Stage;
use crate::call::Call;
use crate::net::proxy;
use crate::sandbox::{Bind, Level, paths};

const AUTHORITIES: &str = "/etc/authorities.pem";
/// The homes in which skills expect OpenClaw to be.
const USUAL_HOMES: [&str; 3] = ["/root", "/home/node", "/home/ubuntu"];
const SETTINGS: [(&str, &str); 11] = [
    ("LANG", "C.UTF-8"),
    // Git would otherwise try to leave a process behind for its upkeep.
    ("GIT_CONFIG_PARAMETERS", "'maintenance.auto=false'"),
    ("GIT_TERMINAL_PROMPT", "0"),
    // What a server prints is seen at once.
    ("PYTHONUNBUFFERED", "1"),
    // The system can't be written, so pip installs into the home.
    ("PIP_BREAK_SYSTEM_PACKAGES", "1"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
    // The cache and the workspace are different mounts, between which there are no hard links.
    ("UV_LINK_MODE", "copy"),
    ("npm_config_audit", "false"),
    ("npm_config_fund", "false"),
    ("npm_config_update_notifier", "false"),
    ("PAGER", "cat"),
];
const PROXY_VARIABLES: [&str; 4] = ["http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"];
const AUTHORITY_VARIABLES: [&str; 8] = [
    "SSL_CERT_FILE",
    "GRPC_DEFAULT_SSL_ROOTS_FILE_PATH",
    "CURL_CA_BUNDLE",
    "REQUESTS_CA_BUNDLE",
    "PIP_CERT",
    "NODE_EXTRA_CA_CERTS",
    "GIT_SSL_CAINFO",
    "CARGO_HTTP_CAINFO",
];

pub struct Surroundings {
    level: Level,
    pub binds: Vec<Bind>,
    pub links: Vec<(PathBuf, PathBuf)>,
    pub env: Vec<(String, String)>,
}

impl Surroundings {
    /// `is_models` is whether a model wrote the command. Only then do the home's programs come before the system's.
    pub fn new(call: &Call, level: Level, stage: &Stage, [home, temp]: [&Path; 2], is_models: bool) -> Self {
        let team_home = &call.toolbox.home;
        let listed = call.config().exec(call.agent()).read_paths.iter();
        let extra = listed.chain(call.trusted.iter().flat_map(|trusted| &trusted.read_paths));
        let extra: Vec<PathBuf> = extra.map(|path| team_home.root().join(path)).collect();
        let (binds, links) = paths::system(&extra, &paths::hidden(team_home, call.config()));
        let mut all = Self { level, binds: [binds, stage.binds.clone()].concat(), links, env: Vec::new() };
        let (home, temp) = (all.give(home, SANDBOX_HOME, true), all.give(temp, "/tmp", true));
        for top in HOME_ALIASES.iter().filter_map(|(alias, _)| Path::new(alias).iter().next()) {
            all.links.extend(USUAL_HOMES.map(|usual| (Path::new(usual).join(top), Path::new(&home).join(top))));
        }

        let hosts: String = extra.iter().map(|folder| format!("{}/bin:", folder.display())).collect();
        let mut search_path = [format!("{home}/.local/bin:{home}/.cargo/bin"), hosts + paths::SEARCH_PATH];
        search_path.rotate_left(usize::from(!is_models));
        let (agent, address) = (&call.turn.agent_id, format!("{}@guildhall.invalid", call.turn.agent_id));
        all.set(["PATH"], &search_path.join(":"));
        all.set(["HOME"], &home);
        all.set(["TMPDIR"], &temp);
        all.set(["npm_config_prefix"], &format!("{home}/.local"));
        let modules = format!("{home}/.local/lib/node_modules");
        all.set(["NODE_PATH"], &modules);
        // An ES module ignores that, and looks in every folder above its own.
        all.links.push(("/node_modules".into(), modules.into()));
        all.set(["USER", "GIT_AUTHOR_NAME", "GIT_COMMITTER_NAME"], agent);
        all.set(["GIT_AUTHOR_EMAIL", "GIT_COMMITTER_EMAIL"], &address);
        SETTINGS.into_iter().for_each(|(name, value)| all.set([name], value));
        all
    }

    /// Tells the usual programs of the proxy, and of the authority with which it reads some of their requests.
    pub fn add_proxy(&mut self, stage: &Stage) -> io::Result<()> {
        let file = stage.beside("authorities.pem");
        fs::write(&file, proxy::bundle())?;
        let authorities = self.give(&file, AUTHORITIES, false);
        self.set(AUTHORITY_VARIABLES, &authorities);
        self.set(PROXY_VARIABLES, &proxy::url());
        self.set(["NODE_USE_ENV_PROXY"], "1");
        self.set(["no_proxy", "NO_PROXY"], "localhost,127.0.0.1,0.0.0.0,::1");
        Ok(())
    }

    /// Gives `mktemp` and its like a folder that no other command has. `/tmp` is still there for what it hands back.
    pub fn keep_temporary_files_in(&mut self, folder: &Path) {
        let private = self.give(folder, "/var/tmp", true);
        self.set(["TMPDIR"], &private);
    }

    /// Returns the path at which the command has it.
    fn give(&mut self, source: &Path, target: &str, writable: bool) -> String {
        self.binds.push(Bind { source: source.to_owned(), target: target.into(), writable });
        if self.level == Level::OwnRoot { target.to_owned() } else { source.display().to_string() }
    }

    fn set<const N: usize>(&mut self, names: [&str; N], value: &str) {
        self.env.extend(names.map(|name| (name.to_owned(), value.to_owned())));
    }
}
