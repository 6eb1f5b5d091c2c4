//! Folders and programs that the config names, and that are not there.

use guildhall_config::{Document, Home};
use guildhall_report::Finding;

pub fn check(home: &Home, document: &Document) -> Vec<Finding> {
    let (config, mut findings) = (&document.config, Vec::new());
    let mut add = |code, path: String, message: String, fix| {
        let line = document.line_of(&path);
        findings.push(Finding { line, ..Finding::warning(code, document.conceal(&message), fix).at(path) });
    };
    // A variable that is not set has a finding of its own.
    let is_missing = |path: &str| !path.contains("${") && !home.root().join(path).exists();
    let agents = config.agents.list.iter().map(|agent| (config.agent_path(&agent.id), agent));

    let own = agents.clone().map(|(path, agent)| (path, &agent.shared_folders));
    for (owner, folders) in own.chain([("agents.defaults".to_owned(), &config.agents.defaults.shared_folders)]) {
        for (name, folder) in folders.iter().filter(|(_, it)| !it.path.contains("${")) {
            if !home.root().join(&folder.path).is_dir() {
                let message = format!("the shared folder {name} is missing: {:?} is not a folder", folder.path);
                let fix = "make it, or mount it in the memory and tool services";
                add("volume", format!("{owner}.sharedFolders.{name}"), message, fix);
            }
        }
    }

    let own = agents.map(|(path, agent)| (format!("{path}.tools"), &agent.tools.exec));
    let sandboxes = own.chain([("tools".to_owned(), &config.tools.exec)]);
    let lists = sandboxes.filter_map(|(owner, it)| Some((format!("{owner}.exec.readPaths"), it.read_paths.as_ref()?)));
    for (list, paths) in lists.chain([("skills.load.extraDirs".to_owned(), &config.skills.load.extra_dirs)]) {
        for (index, path) in paths.iter().enumerate().filter(|(_, path)| is_missing(path)) {
            let fix = "make it, or write its whole path, with no ~";
            add("missing-path", format!("{list}[{index}]"), format!("{path:?} does not exist"), fix);
        }
    }

    let search_path = document.env().get("PATH").unwrap_or_default();
    for (name, program) in config.tools.mcp.iter().filter_map(|(name, it)| Some((name, it.command.as_ref()?))) {
        if is_missing(program) && !std::env::split_paths(&search_path).any(|folder| folder.join(program).is_file()) {
            let fix = "install it where the tool service runs, and put its arguments in `args`";
            add("missing-path", format!("tools.mcp.{name}.command"), format!("there is no program {program:?}"), fix);
        }
    }
    findings
}
