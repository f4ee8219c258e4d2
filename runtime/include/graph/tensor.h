#pragma once

#include <functional>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "graph/ascend_string.h"
#include "graph/ge_error_codes.h"
#include "graph/types.h"

namespace ge {
inline namespace embedded {

class GEIR_API Shape {
public:
    Shape() = default;
    explicit Shape(const std::vector<int64_t>& dims) : dims_(dims) {}

    size_t GetDimNum() const { return dims_.size() == 1 && dims_[0] == UNKNOWN_DIM_NUM ? 0 : dims_.size(); }
    int64_t GetDim(size_t index) const { return index < dims_.size() ? dims_[index] : 0; }
    graphStatus SetDim(size_t index, int64_t value);
    const std::vector<int64_t>& GetDims() const& { return dims_; }
    std::vector<int64_t> GetDims() && { return std::move(dims_); }
    // As in GE: 0 for rank 0, and -1 when a dimension is unknown.
    int64_t GetShapeSize() const;

private:
    std::vector<int64_t> dims_;
};

class TensorDesc {
public:
    TensorDesc() = default;
    explicit TensorDesc(Shape shape, Format format = FORMAT_ND, DataType dtype = DT_FLOAT)
        : shape_(std::move(shape)), format_(format), dtype_(dtype)
    {
    }

    void Update(const Shape& shape, Format format = FORMAT_ND, DataType dtype = DT_FLOAT)
    {
        shape_ = shape;
        format_ = format;
        dtype_ = dtype;
    }
    Shape GetShape() const { return shape_; }
    void SetShape(const Shape& shape) { shape_ = shape; }
    Format GetFormat() const { return format_; }
    void SetFormat(Format format) { format_ = format; }
    DataType GetDataType() const { return dtype_; }
    void SetDataType(DataType dtype) { dtype_ = dtype; }
    Shape GetOriginShape() const { return originShape_; }
    void SetOriginShape(const Shape& shape) { originShape_ = shape; }
    Format GetOriginFormat() const { return originFormat_; }
    void SetOriginFormat(Format format) { originFormat_ = format; }
    Placement GetPlacement() const { return placement_; }
    void SetPlacement(Placement placement) { placement_ = placement; }
    int64_t GetRealDimCnt() const { return realDimCount_; }
    void SetRealDimCnt(int64_t count) { realDimCount_ = count; }

private:
    Shape shape_;
    Format format_ = FORMAT_ND;
    DataType dtype_ = DT_FLOAT;
    Shape originShape_;
    Format originFormat_ = FORMAT_ND;
    Placement placement_ = kPlacementHost;
    int64_t realDimCount_ = 0;
};

// A handle: copies share the description and the bytes.
class GEIR_API Tensor {
public:
    using DeleteFunc = std::function<void(uint8_t*)>;

    Tensor();
    explicit Tensor(TensorDesc desc);
    Tensor(TensorDesc desc, const std::vector<uint8_t>& data);
    Tensor(TensorDesc desc, const uint8_t* data, size_t size);

    TensorDesc GetTensorDesc() const { return content_->desc; }
    graphStatus SetTensorDesc(const TensorDesc& desc);
    DataType GetDataType() const { return content_->desc.GetDataType(); }

    const uint8_t* GetData() const { return content_->data.get(); }
    uint8_t* GetData() { return content_->data.get(); }
    size_t GetSize() const { return content_->size; }
    graphStatus SetData(const std::vector<uint8_t>& data) { return SetData(data.data(), data.size()); }
    graphStatus SetData(const uint8_t* data, size_t size);
    // Adopts the memory instead of copying it.
    graphStatus SetData(uint8_t* data, size_t size, const DeleteFunc& deleter);

    Tensor Clone() const { return {content_->desc, GetData(), GetSize()}; }

private:
    struct Content {
        TensorDesc desc;
        std::unique_ptr<uint8_t, DeleteFunc> data;
        size_t size = 0;
    };

    std::shared_ptr<Content> content_;
};

} // namespace embedded
} // namespace ge
