//! The packages that a Python or Node script imports, beyond its language's own.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;

use super::{Pattern, captures};

/// Python's `sys.stdlib_module_names`, and Node's `module.builtinModules`.
const PYTHONS_OWN: &str = include_str!("python_modules.txt");
const NODES_OWN: &str = include_str!("node_modules.txt");
/// The common packages whose names differ from their modules'.
const PIP_NAMES: [(&str, &str); 18] = [
    ("bs4", "beautifulsoup4"),
    ("Crypto", "pycryptodome"),
    ("cv2", "opencv-python-headless"),
    ("dateutil", "python-dateutil"),
    ("docx", "python-docx"),
    ("dotenv", "python-dotenv"),
    ("fitz", "pymupdf"),
    ("google.oauth2", "google-auth"),
    ("googleapiclient", "google-api-python-client"),
    ("jwt", "pyjwt"),
    ("PIL", "pillow"),
    ("pptx", "python-pptx"),
    ("serial", "pyserial"),
    ("sklearn", "scikit-learn"),
    ("telegram", "python-telegram-bot"),
    ("websocket", "websocket-client"),
    ("whisper", "openai-whisper"),
    ("yaml", "pyyaml"),
];

static NODE_IMPORT: Pattern = LazyLock::new(|| {
    let before = r"require\( *|import\( *|^ *import +|^ *(?:import|export) [^'\x22\n]*from +|^ *\} from +";
    Regex::new(&format!(r#"(?m)(?:{before})["']([@a-z][^"'\n]*)["']"#)).ok()
});
static QUOTED_NAME: Pattern = LazyLock::new(|| Regex::new(r#"[\[,#] *["']([A-Za-z][A-Za-z0-9._-]*)"#).ok());

/// An indented import is often one that the script can do without, unless the script tells how to install things.
pub fn of_python(text: &str) -> BTreeSet<String> {
    let insists = text.contains("pip install") || text.contains("pip3 install");
    let code = text.split("\"\"\"").step_by(2).flat_map(str::lines);
    let imported = code.flat_map(|line| imports(if insists { line.trim_start() } else { line }));
    imported.filter(|module| !PYTHONS_OWN.split_whitespace().any(|own| own == module)).collect()
}

fn imports(line: &str) -> Vec<String> {
    let line = line.split(['#', ';']).next().unwrap_or_default();
    let paths =
        match (line.strip_prefix("import "), line.strip_prefix("from ").and_then(|it| it.split_once(" import "))) {
            (Some(list), _) => {
                list.split(',').map(|it| it.split(" as ").next().unwrap_or(it).trim().to_owned()).collect()
            }
            (_, Some((from, names))) => {
                vec![format!("{}.{}", from.trim(), names.split([',', ' ']).next().unwrap_or_default())]
            }
            _ => Vec::new(),
        };
    // Many packages share `google`.
    let module = |path: &String| {
        path.split('.').take(if path.starts_with("google.") { 2 } else { 1 }).collect::<Vec<_>>().join(".")
    };
    let is_name =
        |name: &String| !name.is_empty() && name.chars().all(|it| it.is_ascii_alphanumeric() || "_.".contains(it));
    paths.iter().map(module).filter(is_name).collect()
}

/// The dependencies in a script's own header, as PEP 723 writes them.
pub fn listed_for_uv(text: &str) -> Vec<String> {
    let header = text.split_once("# /// script").and_then(|(_, rest)| rest.split("# ///").next());
    let list = header.and_then(|header| header.split_once("dependencies")).map_or("", |(_, list)| list);
    captures(&QUOTED_NAME, list).map(str::to_owned).collect()
}

pub fn for_pip(module: &str) -> String {
    let known = PIP_NAMES.iter().find(|(name, _)| *name == module);
    known.map_or_else(|| module.replace(['_', '.'], "-"), |(_, package)| (*package).to_owned())
}

pub fn of_node(text: &str) -> impl Iterator<Item = String> {
    let packages = captures(&NODE_IMPORT, text).filter(|path| !path.contains(':') && !path.starts_with("@/"));
    packages.filter_map(package_of).filter(|package| !NODES_OWN.split_whitespace().any(|own| own == package))
}

/// `@a/b/c` is in `@a/b`, and `a/b` in `a`.
pub fn package_of(path: &str) -> Option<String> {
    let mut parts = path.split('/');
    let first = parts.next()?;
    Some(if first.starts_with('@') { format!("{first}/{}", parts.next()?) } else { first.to_owned() })
}
