//! A workflow's own script. It works on a copy of its version's files, and sees no workspace.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use guildhall_config::Secret;
use guildhall_policy::AUDIENCES;
use guildhall_proto::tools::{RunScriptRequest, RunScriptResponse, ScriptFile};
use guildhall_text::last_bytes;
use tokio::io::AsyncReadExt;
use tokio::sync::Semaphore;
use tokio::task::block_in_place;

use crate::redact::Redactor;
use crate::sandbox::{self, Bind, End, Limits, Net, Sandbox, paths};
use crate::tool::ToolError;
use crate::toolbox::Toolbox;

const MAX_OUTPUT_BYTES: u64 = 16 << 20;
/// No script runs this long, so a folder of this age was left by a crash.
const ABANDONED: Duration = Duration::from_hours(1);
const MAX_ERROR_BYTES: usize = 4000;
/// The sandbox gives a command one stream for both, and the output must not be mixed with what goes to standard error.
/// No file may pass 256 MiB.
const PROLOGUE: &str = "ulimit -f 524288; exec <../input 2>../errors\n";

/// The others wait, so that a check of many cases leaves the sandbox room for agents' commands.
static AT_ONCE: Semaphore = Semaphore::const_new(16);

pub async fn run(toolbox: &Toolbox, request: RunScriptRequest) -> Result<RunScriptResponse, ToolError> {
    let (settings, _slot) = (toolbox.settings(), AT_ONCE.acquire().await);
    let (config, place) = (settings.config(), toolbox.home.data().join("scripts"));
    let level = sandbox::probe(&place).map_err(sandbox::unconfinable)?.level;
    let unmade = |error: io::Error| ToolError::failed(format!("its working folder can't be made: {error}"));
    let scratch = block_in_place(|| Scratch::new(&place, &request.files, &request.input)).map_err(unmade)?;
    let secret = |name: &String| Ok::<_, ToolError>((name.clone(), settings.secret(&Secret::variable(name))?));
    let secrets: Vec<_> = request.secret_names.iter().map(secret).collect::<Result<_, _>>()?;

    let exec = config.team_exec();
    let extra: Vec<PathBuf> = exec.read_paths.iter().map(|path| toolbox.home.root().join(path)).collect();
    let (mut binds, links) = paths::system(&extra, &paths::hidden(&toolbox.home, config));
    let (own, temp) = (scratch.0.join("own"), scratch.0.join("own/tmp"));
    binds.extend([Bind::in_place(&own, true), Bind { source: temp.clone(), target: "/tmp".into(), writable: true }]);
    let search_path: String = extra.iter().map(|folder| format!("{}/bin:", folder.display())).collect();
    let temp = temp.display().to_string();
    let usual =
        [("PATH", &*(search_path + paths::SEARCH_PATH)), ("HOME", &temp), ("TMPDIR", &temp), ("LANG", "C.UTF-8")];
    let usual = usual.map(|(name, value)| (name.to_owned(), value.to_owned()));
    let sandbox = Sandbox {
        level,
        shell: paths::SH.to_owned(),
        script: format!("{PROLOGUE}{}", request.command),
        env: usual.into_iter().chain(request.env).chain(secrets.clone()).collect(),
        cwd: own.join("work"),
        binds,
        links,
        mount_point: scratch.0.join("root"),
        net: if request.network { Net::Host } else { Net::None },
        limits: Limits { seconds: request.timeout_seconds, memory_mb: exec.memory_mb, processes: exec.max_processes },
        takes_input: false,
    };
    let (mut running, mut printed) = (sandbox.start().await?, Vec::new());
    (&mut running.output).take(MAX_OUTPUT_BYTES + 1).read_to_end(&mut printed).await.map_err(ToolError::failed)?;
    let (exit_code, stopped) = match running.end().await {
        End::NotRun(why) => return Err(sandbox::unconfinable(why)),
        _ if printed.len() as u64 > MAX_OUTPUT_BYTES => (None, "it printed over 16 MiB".to_owned()),
        End::Exited(code) => (Some(code), String::new()),
        End::Stopped(why) | End::Lost(why) => (None, why),
    };
    let secrets = Redactor::new(secrets.into_iter().map(|(_, value)| value));
    let text =
        |bytes: &[u8]| settings.redactor.mask_known(secrets.mask_known(String::from_utf8_lossy(bytes).into_owned()));
    let errors = text(&block_in_place(|| scratch.errors()).unwrap_or_default());
    let errors = last_bytes(&errors, MAX_ERROR_BYTES).to_owned();
    Ok(RunScriptResponse { exit_code, stopped, output: text(&printed), errors })
}

/// A script's folders, which are removed with it.
struct Scratch(PathBuf);

impl Scratch {
    fn new(place: &Path, files: &[ScriptFile], input: &str) -> io::Result<Self> {
        let all = place.join(AUDIENCES).join(paths::STAGES);
        let is_abandoned = |entry: &fs::DirEntry| {
            entry.metadata().and_then(|it| it.modified()).is_ok_and(|it| it.elapsed().is_ok_and(|age| age > ABANDONED))
        };
        fs::read_dir(&all)?.flatten().filter(is_abandoned).for_each(|entry| drop(Self(entry.path())));
        let scratch = Self(tempfile::tempdir_in(all)?.keep());
        ["root", "own/work", "own/tmp"].iter().try_for_each(|name| fs::create_dir_all(scratch.0.join(name)))?;
        fs::write(scratch.0.join("own/input"), input)?;
        for file in files {
            if !Path::new(&file.path).components().all(|part| matches!(part, Component::Normal(_))) {
                return Err(io::Error::other(format!("{:?} is not a path inside it", file.path)));
            }
            let path = scratch.0.join("own/work").join(&file.path);
            path.parent().map(fs::create_dir_all).transpose()?;
            let mode = if file.executable { 0o755 } else { 0o644 };
            OpenOptions::new().write(true).create_new(true).mode(mode).open(path)?.write_all(&file.content)?;
        }
        Ok(scratch)
    }

    /// The script could have put a link to any file of ours in that one's place.
    fn errors(&self) -> io::Result<Vec<u8>> {
        let path = self.0.join("own/errors");
        if fs::symlink_metadata(&path)?.is_file() { fs::read(path) } else { Ok(Vec::new()) }
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        guildhall_workspace::remove_tree(&self.0).ok();
    }
}
