name: Install cloudlane
description: Puts a released cloudlane binary on the PATH, after checking its checksum
inputs:
  version:
    description: A release's tag, such as v0.1.0
    default: latest
  repository:
    description: The OWNER/NAME that has the releases. The default is this action's own
    default: ""
runs:
  using: composite
  steps:
    - shell: bash
      env:
        VERSION: ${{ inputs.version }}
        REPOSITORY: ${{ inputs.repository || github.action_repository }}
      run: |
        release=download/$VERSION
        if [ "$VERSION" = latest ]; then release=latest/download; fi
        sh "$GITHUB_ACTION_PATH/scripts/install.sh" "https://github.com/$REPOSITORY/releases/$release" "$RUNNER_TEMP/cloudlane"
        echo "$RUNNER_TEMP/cloudlane" >>"$GITHUB_PATH"
