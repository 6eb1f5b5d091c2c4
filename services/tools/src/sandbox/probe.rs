//! Finding how well commands can be confined, by confining one on the folder where they will work.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use guildhall_policy::AUDIENCES;
use parking_lot::Mutex;
use tokio::io::AsyncReadExt;
use tokio::runtime::Handle;
use tokio::task::block_in_place;

use super::{Bind, End, Level, Limits, Net, NetNamespace, Sandbox, paths};

/// A level that was not reached is tried again after this, in case the cause was a passing one.
const RETRY: Duration = Duration::from_secs(60);
const TRIAL: &str = "mkdir inner && echo kept > inner/file && read word < inner/file \
    && ! cat ../withheld 2>/dev/null && echo $word";

type Found = Result<Probed, String>;

static PROBED: Mutex<BTreeMap<PathBuf, (Instant, Found)>> = Mutex::new(BTreeMap::new());

#[derive(Debug, Clone)]
pub struct Probed {
    pub level: Level,
    /// What commands go without at this level, and why the next one was not reached.
    pub shortfall: Option<String>,
}

/// The best level that works in a workspace, or why none does. It blocks while it tries, which is seldom.
pub fn probe(workspace: &Path) -> Found {
    let is_settled = |(when, found): &&(Instant, Found)| {
        when.elapsed() < RETRY || found.as_ref().is_ok_and(|found| found.level == Level::OwnRoot)
    };
    if let Some((_, found)) = PROBED.lock().get(workspace).filter(is_settled) {
        return found.clone();
    }
    let found = block_in_place(|| Handle::current().block_on(best(workspace)));
    PROBED.lock().insert(workspace.to_owned(), (Instant::now(), found.clone()));
    found
}

async fn best(workspace: &Path) -> Found {
    #[cfg(not(target_os = "linux"))]
    Err(super::NEEDS_LINUX.to_owned())?;
    let Err(no_root) = trial(workspace, Level::OwnRoot).await else {
        return Ok(Probed { level: Level::OwnRoot, shortfall: None });
    };
    let Err(no_namespaces) = trial(workspace, Level::Namespaces).await else {
        let lack = format!("commands have no /tmp, /dev/shm or `ps` here, since nothing can be mounted ({no_root})");
        return Ok(Probed { level: Level::Namespaces, shortfall: Some(lack) });
    };
    match trial(workspace, Level::Landlock).await {
        Ok(()) => Ok(Probed {
            level: Level::Landlock,
            shortfall: Some(format!(
                "commands have no listed hosts, localhost, /tmp, /dev/shm, `ps` or `setsid` here, since no namespace \
                 can be made ({no_namespaces})"
            )),
        }),
        Err(no_landlock) => Err(format!("with namespaces, {no_root}; and without them, {no_landlock}")),
    }
}

async fn trial(workspace: &Path, level: Level) -> Result<(), String> {
    let prepare = || {
        let stages = workspace.join(AUDIENCES).join(paths::STAGES);
        fs::create_dir_all(&stages)?;
        let folder = tempfile::tempdir_in(stages)?;
        ["work", "root"].iter().try_for_each(|name| fs::create_dir(folder.path().join(name)))?;
        fs::write(folder.path().join("withheld"), "withheld").map(|()| folder)
    };
    let folder = prepare().map_err(|error| format!("{} can't be written: {error}", workspace.display()))?;
    let namespace = (level > Level::Landlock).then(|| NetNamespace::new(level, &[]));
    let namespace = namespace.transpose().map_err(|error| error.to_string())?;
    let (work, (mut binds, links)) = (folder.path().join("work"), paths::system(&[], &[]));
    binds.push(Bind::in_place(&work, true));
    let sandbox = Sandbox {
        level,
        shell: paths::SH.to_owned(),
        script: TRIAL.to_owned(),
        env: vec![("PATH".to_owned(), paths::SEARCH_PATH.to_owned())],
        cwd: work,
        binds,
        links,
        mount_point: folder.path().join("root"),
        net: namespace.as_ref().map_or(Net::None, |(namespace, _)| namespace.net()),
        limits: Limits { seconds: 30, memory_mb: 256, processes: 8 },
        takes_input: false,
    };
    let (mut running, mut printed) = (sandbox.start().await.map_err(|error| error.to_string())?, String::new());
    running.output.read_to_string(&mut printed).await.ok();
    match running.end().await {
        End::Exited(0) if printed == "kept\n" => Ok(()),
        End::Exited(_) => Err(format!("a trial command was not confined as it should be: {}", printed.trim())),
        End::Stopped(why) | End::NotRun(why) | End::Lost(why) => Err(why),
    }
}
