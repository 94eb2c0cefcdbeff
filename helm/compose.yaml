# SewerLens on one host, on its CPU. docs/deployment.md has the commands and the settings.
name: sewerlens

x-container: &container
  image: sewerlens
  pull_policy: never
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  export:
    <<: *container
    build: {context: .., dockerfile: helm/Dockerfile}
    command: sewerlens export ${SEWERLENS_MODELS:-starter} --out /repository/models
    network_mode: none
    volumes:
      - repository:/repository
      - ${SEWERLENS_BUNDLES:-../src/sewerlens/starter}:/bundles:ro

  triton:
    <<: *container
    depends_on:
      export: {condition: service_completed_successfully, restart: true}
    environment:
      SEWERLENS_KEY: ${SEWERLENS_KEY:?set it to a secret of at least 16 characters}
    ports: ["${SEWERLENS_LISTEN:-127.0.0.1}:8001:8001", "127.0.0.1:8002:8002"]
    volumes: ["repository:/repository:ro"]
    shm_size: 1gb
    init: true
    restart: unless-stopped
    healthcheck:
      # Docker only marks a container as unhealthy. Ending Triton has it restarted.
      test:
        - CMD
        - bash
        - -c
        - >-
          : </dev/tcp/127.0.0.1/8001 || exit 1;
          sewerlens health --local || { kill -KILL $$(cat /proc/1/task/1/children); exit 1; }
      interval: 10s
      timeout: 20s
      start_period: 5m

volumes:
  repository:
