#pragma once

#include "platform/platform_infos_def.h"

namespace platform_ascendc {
inline namespace embedded {

enum class CoreMemType { L0_A, L0_B, L0_C, L1, L2, UB, HBM };

// As in the toolkit, A3 reports itself as ASCEND910B.
enum class SocVersion {
    ASCEND910,
    ASCEND910B,
    ASCEND310P,
    ASCEND310B,
    ASCEND950,
    ASCEND910_93,
    RESERVED_VERSION = 99999
};

class PlatformAscendC {
public:
    explicit PlatformAscendC(const fe::PlatFormInfos* platform) : platform_(platform) {}

    uint32_t GetCoreNum() const { return platform_->vectorCores; }
    uint32_t GetCoreNumAiv() const { return platform_->vectorCores; }
    // From A2 on, two vector cores go with each Cube core.
    uint32_t GetCoreNumAic() const
    {
        return platform_->architecture >= 220 ? (platform_->vectorCores + 1) / 2 : platform_->vectorCores;
    }
    uint32_t GetLibApiWorkSpaceSize() const { return platform_->toolkitWorkspaceBytes; }

    // The memories that the simulator does not have are of size 0.
    void GetCoreMemSize(const CoreMemType& memory, uint64_t& bytes) const
    {
        bytes = memory == CoreMemType::UB ? platform_->ubBytes : memory == CoreMemType::L2 ? platform_->l2Bytes : 0;
    }

    SocVersion GetSocVersion() const
    {
        switch (platform_->architecture) {
            case 100:
                return SocVersion::ASCEND910;
            case 200:
                return SocVersion::ASCEND310P;
            case 220:
                return SocVersion::ASCEND910B;
            default:
                return SocVersion::ASCEND950;
        }
    }

private:
    const fe::PlatFormInfos* platform_;
};

} // namespace embedded
} // namespace platform_ascendc
