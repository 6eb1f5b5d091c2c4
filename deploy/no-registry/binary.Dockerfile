FROM guildhall-base
LABEL guildhall=""
COPY guildhall /out/bin/guildhall
