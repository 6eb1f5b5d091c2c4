//! `guildhall service`, with a fake manager that really runs the file it is given.

use std::fs::{self, Permissions};
use std::ops::Deref;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use guildhall_tests::{Output, Site, TOKEN, Value, binary, eventually, json, project};
use rustix::process::{Pid, Signal, kill_process};

const MANAGERS: [&str; 2] = ["systemd", "launchd"];
const ODD: &str = r#"a "팀" of 100%h & <$HOME> it's\"#;

/// A user with a home in a folder of this name. Each service that the fake started ends when this is dropped.
struct Machine {
    site: Site,
    home: PathBuf,
}

impl Deref for Machine {
    type Target = Site;

    fn deref(&self) -> &Site {
        &self.site
    }
}

impl Drop for Machine {
    fn drop(&mut self) {
        for pid in self.services().into_iter().filter(|pid| self.is_ours(*pid)) {
            kill_process(Pid::from_raw(pid).unwrap(), Signal::KILL).ok();
        }
    }
}

impl Machine {
    fn new(folder: &str) -> Self {
        let site = Site::new();
        let user = site.path("").parent().unwrap().canonicalize().unwrap();
        let (home, bin, fake) =
            (user.join(folder), user.join("bin"), project("tests/scenarios/commands/fake_manager.py"));
        fs::create_dir(&bin).unwrap();
        for name in ["systemctl", "loginctl", "launchctl"] {
            fs::write(bin.join(name), format!("#!/bin/sh\nexec python3 '{}' {name} \"$@\"\n", fake.display())).unwrap();
            fs::set_permissions(bin.join(name), Permissions::from_mode(0o755)).unwrap();
        }
        fs::create_dir_all(&home).unwrap();
        fs::write(home.join(".env"), format!("GUILDHALL_TOKEN={TOKEN}\n")).unwrap();
        let config = json!({ "agents": { "list": [{ "id": "ada" }] }, "memory": { "embeddings": "off" } });
        fs::write(home.join("guildhall.json5"), config.to_string()).unwrap();
        let path = format!("{}:{}", bin.display(), std::env::var("PATH").unwrap());
        Self { site: site.env("PATH", &path).env("GUILDHALL_HOME", home.to_str().unwrap()), home }
    }

    /// A path in the user's own folder.
    fn own(&self, name: &str) -> PathBuf {
        self.home.with_file_name(name)
    }

    /// `--user` keeps a test that runs as root out of the system's folders.
    async fn service(&self, manager: &str, words: &[&str], variables: &[(&str, &str)]) -> Output {
        let mut command = self.command(&[&["service"], words, &["--user", "--manager", manager]].concat());
        command.envs(variables.iter().copied());
        tokio::process::Command::from(command).kill_on_drop(true).output().await.unwrap().into()
    }

    fn services(&self) -> Vec<i32> {
        let files = fs::read_dir(self.own("")).unwrap().map(|entry| entry.unwrap().path());
        let noted = files.filter(|path| path.extension().is_some_and(|it| it == "pid"));
        noted.map(|path| fs::read_to_string(path).unwrap().parse().unwrap()).collect()
    }

    fn is_ours(&self, pid: i32) -> bool {
        let listed = Command::new("ps").args(["-ww", "-o", "args=", "-p", &pid.to_string()]).output().unwrap().stdout;
        String::from_utf8_lossy(&listed).contains(binary().to_str().unwrap())
    }

    fn has_installed_nothing(&self) -> bool {
        !self.own(".config").exists() && !self.own("Library").exists() && self.services().is_empty()
    }
}

#[tokio::test]
async fn a_service_is_installed_restarted_and_removed_and_its_store_stays() {
    for manager in MANAGERS {
        let machine = Machine::new(ODD);
        let installed = machine.service(manager, &["install", "--json"], &[]).await.ok().json();
        let file = Path::new(installed["file"].as_str().unwrap());
        assert!(!fs::read_to_string(file).unwrap().contains(TOKEN));
        machine.cli(&["token", "create", "kept"]).await.ok();
        let first = machine.services();

        let again = machine.service(manager, &["install"], &[]).await.ok().stdout;
        assert!(again.contains("is running") && again.contains(installed["logs"].as_str().unwrap()), "{again}");
        assert!(machine.services() != first && !machine.is_ours(first[0]));
        assert!(machine.cli(&["token", "list"]).await.ok().stdout.contains("kept"));
        assert_eq!(again.contains("Lingering is now on"), manager == "systemd", "{again}");

        machine.service(manager, &["uninstall"], &[]).await.ok();
        assert!(!file.exists() && !machine.is_ours(machine.services()[0]) && machine.home.join("data/redis").exists());
        assert!(machine.service(manager, &["uninstall"], &[]).await.ok().stdout.contains("has no service"));
    }
}

#[tokio::test]
async fn a_service_that_does_not_come_up_is_reported_with_its_log_and_so_is_refused_lingering() {
    let machine = Machine::new("home");
    fs::write(machine.own("no-lingering"), "").unwrap();
    fs::write(machine.own("bin/redis-server"), "#!/bin/sh\nexit 1\n").unwrap();
    fs::set_permissions(machine.own("bin/redis-server"), Permissions::from_mode(0o755)).unwrap();
    let said = machine.service("systemd", &["install"], &[]).await;
    assert_eq!(said.code, 1, "{said:?}");
    for words in ["has not come up", "journalctl --user-unit guildhall-home-", "sudo loginctl enable-linger"] {
        assert!(said.stdout.contains(words), "{said:?}");
    }
}

#[tokio::test]
async fn install_refuses_with_the_cause_and_writes_nothing() {
    for manager in MANAGERS {
        let machine = Machine::new("home");
        let refuses = async |variables: &[(&str, &str)], cause: &str| {
            let said = machine.service(manager, &["install"], variables).await;
            assert!(said.code > 0 && said.stderr.contains(cause) && machine.has_installed_nothing(), "{said:?}");
        };
        refuses(&[("GUILDHALL_HOST_HOME", "./home")], "under compose").await;
        refuses(&[("GUILDHALL_HOME", machine.own("empty").to_str().unwrap())], "guildhall setup").await;
        refuses(&[("GUILDHALL_HOME", "two\nlines")], "printable").await;
        refuses(&[("GUILDHALL_NAMESPACE", "second")], "another store").await;
        let up = machine.background(&mut machine.command(&["up"]));
        eventually("the gateway", async || machine.cli(&["health", "gateway"]).await.code == 0).await;
        refuses(&[], "stop it first").await;
        up.stop().await;
        fs::write(machine.own("no-manager"), "").unwrap();
        refuses(&[], &format!("{manager} does not run here")).await;
        fs::write(machine.home.join("guildhall.json5"), "{ agnets: {} }").unwrap();
        refuses(&[], "agnets").await;
    }
}

#[tokio::test]
async fn keys_that_only_the_shell_has_are_named_and_never_written() {
    let machine = Machine::new("home");
    let config = json!({ "agents": { "list": [{ "id": "ada", "name": "${OUR_NAME}" }] } });
    fs::write(machine.home.join("guildhall.json5"), config.to_string()).unwrap();
    fs::write(
        machine.home.join(".env"),
        format!("GUILDHALL_TOKEN={TOKEN}\nGEMINI_API_KEY=hush-both\nOPENAI_API_KEY=old\n"),
    )
    .unwrap();
    let shell = [
        ("ANTHROPIC_API_KEY", "hush-1"),
        ("OPENAI_API_KEY", "hush-2"),
        ("TELEGRAM_BOT_TOKEN", "hush-3"),
        ("OUR_NAME", "hush-4"),
        ("GEMINI_API_KEY", "hush-both"),
        ("UNRELATED_KEY", "hush-5"),
    ];
    for manager in MANAGERS {
        let said = machine.service(manager, &["install", "--dry-run"], &shell).await.ok();
        assert!(
            said.stderr.contains("shell's ANTHROPIC_API_KEY, OPENAI_API_KEY, OUR_NAME, TELEGRAM_BOT_TOKEN. "),
            "{said:?}"
        );
        assert!(!format!("{said:?}").contains("hush") && machine.has_installed_nothing(), "{said:?}");
    }
}

#[tokio::test]
async fn each_home_has_one_name_of_its_own() {
    let machine = Machine::new(".guildhall");
    let name = async |home: &Path| {
        let variables = [("GUILDHALL_HOME", home.to_str().unwrap())];
        machine.service("systemd", &["uninstall", "--json"], &variables).await.ok().json()["name"].take()
    };
    std::os::unix::fs::symlink(&machine.home, machine.own("link")).unwrap();
    assert_eq!([name(&machine.home).await, name(&machine.own("link")).await], ["guildhall"; 2]);
    assert_ne!(name(&machine.own("a/team")).await, name(&machine.own("b/team")).await);
}

/// The file that a dry run prints, when the program too lies in the oddly named home.
fn printed(machine: &Machine, options: &[&str]) -> (PathBuf, String) {
    let program = machine.home.join("guildhall");
    if !program.exists() {
        std::os::unix::fs::symlink(binary(), &program).unwrap();
    }
    let mut command = machine.command(&[&["service", "install", "--dry-run"], options].concat());
    command.env("PATH", format!("{}:/usr/bin:/bin", machine.home.display()));
    (program, Output::from(command.output().unwrap()).ok().stdout)
}

#[test]
fn plistlib_reads_odd_paths_back_as_they_are() {
    let machine = Machine::new(ODD);
    let (program, text) = printed(&machine, &["--manager", "launchd"]);
    let read = "import json, plistlib, sys; print(json.dumps(plistlib.loads(sys.argv[1].encode())))";
    let job: Value = Output::from(Command::new("python3").args(["-c", read, &text]).output().unwrap()).ok().json();
    assert_eq!(job["ProgramArguments"], json!([program, "up"]));
    assert_eq!(job["EnvironmentVariables"]["GUILDHALL_HOME"], json!(machine.home));
    assert_eq!((&job["KeepAlive"], &job["ExitTimeOut"]), (&json!(true), &json!(60)));
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_unit_and_reads_odd_paths_back_as_they_are() {
    for (folder, scope) in [(ODD, &["--user"][..]), ("100%h of it", &[])] {
        let machine = Machine::new(folder);
        let (file, (_, text)) = (machine.own("guildhall.service"), printed(&machine, scope));
        fs::write(&file, text).unwrap();
        let verify = |level: &str| {
            let mut command = Command::new("systemd-analyze");
            Output::from(command.arg("verify").arg(&file).env("SYSTEMD_LOG_LEVEL", level).output().unwrap()).ok()
        };
        let complaints = verify("info").stderr;
        assert!(!complaints.contains("guildhall.service"), "{complaints}");
        // At this level it prints the unit as it has understood it.
        let understood = verify("debug").stdout;
        assert!(
            understood.contains(&format!("Environment: GUILDHALL_HOME={}\n", machine.home.display())),
            "{understood}"
        );
        assert!(understood.contains("KillMode: mixed") && understood.contains("TimeoutStopSec: 1min"), "{understood}");
    }
}
