//! The templates are built into the binary, and Cargo does not see a new file among them by itself.

fn main() {
    println!("cargo:rerun-if-changed=templates");
}
