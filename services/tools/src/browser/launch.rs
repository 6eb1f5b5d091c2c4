//! Starting Chromium in the sandbox.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use guildhall_config::{Agent, Config, Home};
use tokio::sync::{Semaphore, SemaphorePermit};
use url::{Host, Url};

use crate::call::Call;
use crate::net::proxy::{self, Network, Reach};
use crate::output::ToolError;
use crate::sandbox::{self, Bind, Level, Limits, Running, Sandbox, paths};

/// The whole browser calls its maker's services by itself. This one only loads pages.
const PROGRAMS: [&str; 2] = ["chromium-headless-shell", "chrome-headless-shell"];
const MAX_OPEN: usize = 8;
const LIMITS: Limits = Limits { seconds: 12 * 60 * 60, memory_mb: 2048, processes: 64 };
/// Chromium's own sandbox needs namespaces, which ours refuses it. It is spoken to on files 3 and 4.
const START: &str = r#"exec "$PROGRAM" --no-sandbox --disable-gpu --remote-debugging-pipe --user-data-dir="$HOME/profile" \
    --disk-cache-size=50000000 --window-size=1280,800 --block-new-web-contents --mute-audio \
    --proxy-server="$PROXY" --proxy-bypass-list="$BYPASS" 3<&0 4>&1 </dev/null >/dev/null 2>&1"#;

static OPEN: Semaphore = Semaphore::const_new(MAX_OPEN);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Web,
    /// Among the agent's own servers.
    Local,
}

impl Side {
    pub fn of(call: &Call, url: &Url) -> Self {
        let is_loopback = match url.host() {
            Some(Host::Domain(name)) => name == "localhost",
            Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
            Some(Host::Ipv6(address)) => address.is_loopback(),
            None => false,
        };
        // Then it means the host's own.
        let is_hosts = || {
            call.config().exec(call.agent()).network
                || crate::net::is_listed(&call.config().tools.web.fetch.allow_hosts, url)
        };
        if is_loopback && !is_hosts() { Self::Local } else { Self::Web }
    }
}

/// What a browser holds for as long as it runs.
pub struct Held {
    pub network: Arc<Network>,
    _profile: File,
    _slot: SemaphorePermit<'static>,
}

fn read_paths(home: &Home, config: &Config, agent: &Agent) -> Vec<PathBuf> {
    config.exec(agent).read_paths.iter().map(|path| home.root().join(path)).collect()
}

/// Chromium, if it can run for this agent, or else what it lacks.
pub fn program(home: &Home, config: &Config, agent: &Agent) -> Result<PathBuf, String> {
    let own = read_paths(home, config, agent).into_iter().flat_map(|folder| [folder.join("bin"), folder]);
    let folders = own.chain(paths::SEARCH_PATH.split(':').map(PathBuf::from));
    let found = folders.flat_map(|folder| PROGRAMS.map(|name| folder.join(name))).find(|path| path.is_file());
    let found = found.ok_or("start Guildhall with `make up BROWSER=1`, or install chromium-headless-shell")?;
    sandbox::probe(&home.workspace(agent))?
        .shortfall
        .map_or(Ok(found), |lack| Err(format!("it needs the whole sandbox, and {lack}")))
}

pub async fn launch(call: &Call, side: Side, web: Reach) -> Result<(Running, Held), ToolError> {
    let (home, config) = (&call.toolbox.home, call.config());
    let program = program(home, config, call.agent()).map_err(ToolError::refused)?;
    let is_full = |_| ToolError::failed(format!("the team has {MAX_OPEN} browsers open; try again later"));
    let slot = OPEN.try_acquire().map_err(is_full)?;
    let (name, bypass, network) = match side {
        Side::Web => ("web", "<-loopback>", Network::open(call, Level::OwnRoot, web)?),
        Side::Local => ("local", "0.0.0.0", proxy::shared(call, Level::OwnRoot)?),
    };
    let folder = call.files().access.commands_dir().join("browser").join(name);
    let profile = prepare(&folder).map_err(|error| ToolError::failed(format!("its profile can't be used: {error}")))?;
    let (mut binds, links) = paths::system(&read_paths(home, config, call.agent()), &paths::hidden(home, config));
    binds.extend(["home", "tmp"].map(|name| Bind {
        source: folder.join(name),
        target: Path::new("/").join(name),
        writable: true,
    }));
    let (program, proxy) = (program.display().to_string(), proxy::url());
    let env = [
        ("PROGRAM", &*program),
        ("PROXY", &proxy),
        ("BYPASS", bypass),
        ("HOME", "/home"),
        ("PATH", paths::SEARCH_PATH),
    ];
    let sandbox = Sandbox {
        level: Level::OwnRoot,
        shell: paths::SH.to_owned(),
        script: START.to_owned(),
        env: env.map(|(name, value)| (name.to_owned(), value.to_owned())).into(),
        cwd: "/tmp".into(),
        binds,
        links,
        mount_point: folder.join("root"),
        net: network.net(),
        limits: LIMITS,
        takes_input: true,
    };
    Ok((sandbox.start().await?, Held { network, _profile: profile, _slot: slot }))
}

/// Returns the profile's lock.
fn prepare(folder: &Path) -> io::Result<File> {
    fs::create_dir_all(folder)?;
    let lock = File::open(folder)?;
    lock.try_lock().map_err(|_| io::Error::other("another replica of the tool service has it open"))?;
    fs::remove_dir_all(folder.join("tmp")).ok();
    ["home", "tmp", "root"].iter().try_for_each(|name| fs::create_dir_all(folder.join(name)))?;
    Ok(lock)
}
