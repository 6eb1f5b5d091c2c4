//! The reader's machine: an empty home folder, and a shell with `guildhall` on its path.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::PathBuf;
use std::process::{Command, Stdio};
use std::sync::Mutex;

use guildhall_tests::{Output, PATIENCE, Site, Terminal, binary, project};

pub struct Shell {
    /// The terminal in which set-up goes on running the team.
    pub terminal: Option<Terminal>,
    pub site: Site,
    /// The last command with its output, so that one that is repeated is printed once.
    last_printed: Mutex<String>,
}

impl Shell {
    pub fn new() -> Self {
        let site = Site::new();
        let path = format!("{}:{}", site.path("").with_file_name("bin").display(), std::env::var("PATH").unwrap());
        // Nothing listens there, so memory can't download its models.
        let hub = format!("http://{}", site.spare_address());
        let site =
            site.env("PATH", &path).env("GUILDHALL_HOME", "").env("GUILDHALL_TOKEN", "").env("HF_ENDPOINT", &hub);
        let shell = Self { terminal: None, site, last_printed: Mutex::default() };
        fs::create_dir(shell.path("bin")).unwrap();
        symlink(binary(), shell.path("bin/guildhall")).unwrap();
        fs::write(shell.path(".gitconfig"), "[user]\nname = Sam\nemail = sam@example.invalid\n").unwrap();
        // The binary is built already, so installing only checks that the path is its package's.
        shell.stand_in("cargo", &format!(r#"grep -q '^name = "guildhall"' "{}/$4/Cargo.toml""#, project("").display()));
        shell
    }

    /// Puts a script in the place of a program that a test must not really run.
    pub fn stand_in(&self, program: &str, script: &str) {
        let path = self.path("bin").join(program);
        fs::write(&path, format!("#!/bin/sh\n{script}\n")).unwrap();
        fs::set_permissions(path, Permissions::from_mode(0o755)).unwrap();
    }

    /// A path from the reader's `~`, which is also their working folder.
    pub fn path(&self, relative: &str) -> PathBuf {
        self.site.path("").with_file_name(relative)
    }

    pub fn set_variable(&mut self, name: &str, value: &str) {
        self.site = std::mem::take(&mut self.site).env(name, value);
    }

    /// Presses Ctrl-C where the team runs.
    pub async fn interrupt(&mut self) {
        if let Some(terminal) = self.terminal.take() {
            terminal.type_keys("\x03");
            terminal.exit_code().await;
        }
    }

    pub fn command(&self, script: &str) -> Command {
        let guildhall = self.site.command(&[]);
        let mut command = Command::new("bash");
        command.args(["-e", "-o", "pipefail", "-c", script]).current_dir(self.path("")).stdin(Stdio::null());
        command.env_clear().envs(guildhall.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command
    }

    pub async fn run(&self, script: &str) -> Output {
        let mut command = tokio::process::Command::from(self.command(script));
        let ended = tokio::time::timeout(PATIENCE, command.kill_on_drop(true).output()).await;
        let output = Output::from(ended.unwrap_or_else(|_| panic!("`{script}` did not end")).unwrap());
        let printed = format!("$ {}\n{}{}", script.trim_end(), output.stdout, output.stderr);
        if std::mem::replace(&mut *self.last_printed.lock().unwrap(), printed.clone()) != printed {
            println!("{printed}");
        }
        output
    }
}
