//! Compiles every proto file with protox, so that a build needs no protoc.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use prost::Message;

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo:rerun-if-changed=guildhall");
    let descriptors = protox::compile(proto_files(Path::new("guildhall"))?, ["."])?;
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let services = descriptors
        .file
        .iter()
        .flat_map(|file| file.service.iter().map(|service| format!("{}.{}\n", file.package(), service.name())));
    fs::write(out.join("services.txt"), services.collect::<String>())?;
    fs::write(out.join("descriptors.bin"), descriptors.encode_to_vec())?;
    tonic_prost_build::configure().compile_fds(descriptors)?;
    Ok(())
}

fn proto_files(root: &Path) -> io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for package in fs::read_dir(root)? {
        for file in fs::read_dir(package?.path().join("v1"))? {
            files.push(file?.path());
        }
    }
    files.sort();
    Ok(files)
}
