//! The Markdown that the reference pages are made of.

/// A page that is being written.
pub struct Written {
    pub blocks: Vec<String>,
    /// What has no description.
    pub undescribed: Vec<String>,
}

impl Written {
    pub fn new(title: &str, opening: &str) -> Self {
        let mark =
            "<!-- `make reference` writes this page from the doc comments in the code. Change those, not this. -->";
        Self { blocks: vec![format!("# {title}"), mark.to_owned(), opening.to_owned()], undescribed: Vec::new() }
    }

    /// A description as one line of whole sentences. It is noted if `name` has none.
    pub fn described(&mut self, name: &str, description: &str) -> String {
        let line = description.split_whitespace().collect::<Vec<_>>().join(" ");
        if line.is_empty() {
            self.undescribed.push(name.to_owned());
            return line;
        }
        // Outside code, a renderer would take `<name>` for a tag and drop it.
        let escaped = |(index, part): (usize, &str)| match index % 2 {
            0 => part.replace('<', "&lt;").replace('*', "\\*"),
            _ => part.to_owned(),
        };
        let line = line.split('`').enumerate().map(escaped).collect::<Vec<_>>().join("`");
        if line.ends_with('.') { line } else { format!("{line}.") }
    }

    /// Adds a table, unless it has no rows.
    pub fn table<const COLUMNS: usize>(&mut self, header: [&str; COLUMNS], rows: &[[String; COLUMNS]]) {
        let row = |cells: &[String; COLUMNS]| {
            format!("\n| {} |", cells.each_ref().map(|cell| cell.replace('|', "\\|")).join(" | "))
        };
        if !rows.is_empty() {
            let rows: String = rows.iter().map(row).collect();
            self.blocks.push(format!("| {} |\n|{}{rows}", header.join(" | "), "---|".repeat(COLUMNS)));
        }
    }
}

/// A link to a heading of the same page, whose anchor is made as GitHub makes it.
pub fn link(text: &str, heading: &str) -> String {
    let kept = heading.chars().filter(|character| character.is_alphanumeric() || " -_".contains(*character));
    format!("[{text}](#{})", kept.collect::<String>().to_lowercase().replace(' ', "-"))
}

/// `a`, `b` or `c`.
pub fn one_of(choices: &[String]) -> String {
    match choices {
        [most @ .., last] if !most.is_empty() => format!("{} or {last}", most.join(", ")),
        only => only.concat(),
    }
}
