//! The few things that rules need to know of a tool, and that `ToolProperties` does not say.

use guildhall_domain::tool::canonical_tool;

/// The tool that makes schedules.
const SCHEDULE_TOOL: &str = "cron";

/// Whether a call's arguments become the text of later turns.
pub fn schedules_work(tool: &str) -> bool {
    canonical_tool(tool) == SCHEDULE_TOOL
}

/// Whether it types into pages, which may be given only what the person said.
pub fn types_into_pages(tool: &str) -> bool {
    canonical_tool(tool) == "browser"
}

/// Whether it requests the address that it is given, and so never sends the part after `#`.
pub fn fetches_address(tool: &str) -> bool {
    canonical_tool(tool) == "web_fetch"
}

/// Whether its result may repeat its arguments, as a page or an MCP server can. A search engine lists only pages that
/// exist, and a file keeps its own mark.
pub fn may_echo_arguments(tool: &str) -> bool {
    fetches_address(tool) || types_into_pages(tool) || tool.contains("__")
}
