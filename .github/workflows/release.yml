# Publishes the image and the archives, for amd64 and arm64, when a tag such as v1.2.3 is pushed.
name: Release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  names:
    runs-on: ubuntu-24.04
    outputs:
      image: ${{ steps.names.outputs.image }}
      version: ${{ steps.names.outputs.version }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Check the tag, and name the image
        id: names
        run: |
          version=$(python3 -c 'import tomllib; print(tomllib.load(open("Cargo.toml", "rb"))["workspace"]["package"]["version"])')
          if [[ $GITHUB_REF_NAME != "v$version" ]]; then
            echo "::error::The tag is $GITHUB_REF_NAME, but Cargo.toml has the version $version."
            exit 1
          fi
          # An image's name may not have capitals, though a repository's may.
          printf '%s\n' "image=ghcr.io/${GITHUB_REPOSITORY,,}" "version=$version" >>"$GITHUB_OUTPUT"

  archive:
    needs: names
    strategy:
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    # A binary needs a C library as new as the one it was built with, and Debian 12's is older than the runner's.
    container: rust:1.95-bookworm
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - run: make dist
      - uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
        with:
          name: archive-${{ matrix.runner }}
          path: dist/
          if-no-files-found: error

  image:
    needs: names
    strategy:
      matrix:
        # Each is built on its own kind of processor, because compiling under emulation is many times slower.
        include:
          - { arch: amd64, runner: ubuntu-24.04 }
          - { arch: arm64, runner: ubuntu-24.04-arm }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 120
    permissions:
      contents: read
      packages: write
    env:
      GUILDHALL_IMAGE: ${{ needs.names.outputs.image }}:${{ needs.names.outputs.version }}-${{ matrix.arch }}
    steps:
      - uses: actions/checkout@de0fac2e4500dabe0009e67214ff5f5447ce83dd # v6.0.2
        with:
          persist-credentials: false
      - name: Build the image
        run: |
          docker build --file deploy/Dockerfile --tag "$GUILDHALL_IMAGE" \
            --label "org.opencontainers.image.source=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY" \
            --label "org.opencontainers.image.revision=$GITHUB_SHA" .
      - name: Start the stack on it, and chat
        run: |
          scripts/images redis jaeger model
          scripts/compose up --detach --no-build --wait --wait-timeout 600
          ./guildhall chat assistant "Hello"
          make down
      - name: Push the image
        env:
          TOKEN: ${{ github.token }}
        run: |
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
          docker push "$GUILDHALL_IMAGE"

  publish:
    needs: [names, archive, image]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
      packages: write
    env:
      IMAGE: ${{ needs.names.outputs.image }}
      VERSION: ${{ needs.names.outputs.version }}
      GH_TOKEN: ${{ github.token }}
    steps:
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          pattern: archive-*
          merge-multiple: true
          path: dist
      - name: Join the two images under one name, and publish the archives
        run: |
          tags=(--tag "$IMAGE:$VERSION")
          kind=()
          # A version such as 1.2.3-rc.1 is a trial, which must not become the latest.
          if [[ $VERSION = *-* ]]; then kind=(--prerelease); else tags+=(--tag "$IMAGE:latest"); fi
          docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$GH_TOKEN"
          docker buildx imagetools create "${tags[@]}" "$IMAGE:$VERSION-amd64" "$IMAGE:$VERSION-arm64"
          gh release create "$GITHUB_REF_NAME" dist/* --repo "$GITHUB_REPOSITORY" --verify-tag "${kind[@]}" \
            --title "Guildhall $VERSION" \
            --notes "CHANGELOG.md says what has changed. To run the image: \`GUILDHALL_IMAGE=$IMAGE:$VERSION make up\`"
