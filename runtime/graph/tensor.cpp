#include "graph/tensor.h"

#include <algorithm>

#include "geir/buffer.h"

namespace ge {
inline namespace embedded {

graphStatus Shape::SetDim(size_t index, int64_t value)
{
    if (index >= dims_.size()) {
        return GRAPH_FAILED;
    }
    dims_[index] = value;
    return GRAPH_SUCCESS;
}

int64_t Shape::GetShapeSize() const
{
    int64_t size = dims_.empty() ? 0 : 1;
    for (const int64_t dim : dims_) {
        if (dim < 0) {
            return UNKNOWN_DIM;
        }
        if (__builtin_mul_overflow(size, dim, &size)) {
            return 0;
        }
    }
    return size;
}

Tensor::Tensor() : content_(std::make_shared<Content>()) {}

Tensor::Tensor(TensorDesc desc) : Tensor()
{
    content_->desc = std::move(desc);
}

Tensor::Tensor(TensorDesc desc, const std::vector<uint8_t>& data) : Tensor(std::move(desc), data.data(), data.size()) {}

Tensor::Tensor(TensorDesc desc, const uint8_t* data, size_t size) : Tensor(std::move(desc))
{
    SetData(data, size);
}

graphStatus Tensor::SetTensorDesc(const TensorDesc& desc)
{
    content_->desc = desc;
    return GRAPH_SUCCESS;
}

graphStatus Tensor::SetData(const uint8_t* data, size_t size)
{
    if (data == nullptr && size != 0) {
        return GRAPH_FAILED;
    }
    const auto copy = std::make_shared<geir::Buffer>(size);
    std::copy_n(data, size, copy->Data<uint8_t>());
    return SetData(copy->Data<uint8_t>(), size, [copy](uint8_t*) {});
}

graphStatus Tensor::SetData(uint8_t* data, size_t size, const DeleteFunc& deleter)
{
    if (data == nullptr || !deleter) {
        return GRAPH_FAILED;
    }
    content_->data = {data, deleter};
    content_->size = size;
    return GRAPH_SUCCESS;
}

} // namespace embedded
} // namespace ge
