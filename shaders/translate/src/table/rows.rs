//! The table: what is known to survive translation to each target.
//!
//! It describes a module after the rewrites. So much of what only `OPENGL` has here runs on wgpu too, in another form.

use super::Construct;
use rhi_shader::{ScalarType, Target};
use rspirv::spirv::{
    BuiltIn, Decoration, Dim, ExecutionMode, GlslStd450Op, GroupOperation, ImageOperands, Op,
    StorageClass,
};

/// A construct, with some of the targets that take it.
pub struct Row {
    /// The construct.
    pub construct: Construct,
    /// The targets.
    pub targets: &'static [Target],
}

const ALL: &[Target] = &[
    Target::Gl,
    Target::Gles,
    Target::WgpuVulkan,
    Target::Metal,
    Target::Direct3d12,
    Target::WebGpu,
];
const OPENGL: &[Target] = &Target::OPENGL;

/// Adds rows of one kind. Each line has the targets, and then names from the enum `$names`.
macro_rules! add {
    ($rows:ident, $kind:expr, $names:ident, $($targets:expr => $($name:ident)+;)+) => {
        $($($rows.push(Row { construct: $kind($names::$name), targets: $targets });)+)+
    };
}

/// Gives the whole table.
pub fn rows() -> Vec<Row> {
    let mut rows = Vec::new();
    add_structure(&mut rows);
    add_arithmetic(&mut rows);
    add_textures(&mut rows);
    add_synchronization(&mut rows);
    add_interface(&mut rows);
    add_numbers(&mut rows);
    rows
}

fn add_structure(rows: &mut Vec<Row>) {
    add! { rows, Construct::Instruction, Op,
        ALL => Capability ExtInstImport MemoryModel EntryPoint ExecutionMode Name MemberName Decorate MemberDecorate;
        ALL => TypeVoid TypeBool TypeInt TypeFloat TypeVector TypeMatrix TypeImage TypeSampler TypeSampledImage
            TypeArray TypeRuntimeArray TypeStruct TypePointer TypeFunction;
        ALL => ConstantTrue ConstantFalse Constant ConstantComposite ConstantNull Undef;
        ALL => Variable Load Store AccessChain InBoundsAccessChain ArrayLength;
        ALL => CompositeConstruct CompositeExtract CompositeInsert CopyObject VectorShuffle VectorExtractDynamic
            VectorInsertDynamic;
        ALL => Function FunctionParameter FunctionEnd FunctionCall ExtInst;
        ALL => Label Phi LoopMerge SelectionMerge Branch BranchConditional Switch Kill Return ReturnValue Unreachable;
        OPENGL => Extension ExecutionModeId CopyLogical;
        OPENGL => SpecConstantTrue SpecConstantFalse SpecConstant SpecConstantComposite SpecConstantOp;
        OPENGL => TerminateInvocation DemoteToHelperInvocation IsHelperInvocationEXT EmitVertex EndPrimitive;
    }
    add! { rows, Construct::Storage, StorageClass,
        ALL => Function Private Workgroup Input Output Uniform UniformConstant StorageBuffer PushConstant;
        OPENGL => Image;
    }
}

fn add_arithmetic(rows: &mut Vec<Row>) {
    add! { rows, Construct::Instruction, Op,
        ALL => ConvertFToU ConvertFToS ConvertSToF ConvertUToF UConvert SConvert FConvert Bitcast;
        ALL => FNegate IAdd FAdd ISub FSub IMul FMul UDiv SDiv FDiv UMod SRem FRem FMod;
        ALL => VectorTimesScalar MatrixTimesScalar VectorTimesMatrix MatrixTimesVector MatrixTimesMatrix Dot
            Transpose;
        ALL => ShiftRightLogical ShiftRightArithmetic ShiftLeftLogical BitwiseOr BitwiseXor BitwiseAnd Not
            BitFieldInsert BitFieldSExtract BitFieldUExtract BitReverse BitCount;
        ALL => Any All IsNan IsInf LogicalEqual LogicalNotEqual LogicalOr LogicalAnd LogicalNot Select;
        ALL => IEqual INotEqual UGreaterThan SGreaterThan UGreaterThanEqual SGreaterThanEqual ULessThan SLessThan
            ULessThanEqual SLessThanEqual;
        ALL => FOrdEqual FOrdNotEqual FOrdLessThan FOrdGreaterThan FOrdLessThanEqual FOrdGreaterThanEqual;
        ALL => DPdx DPdy Fwidth DPdxFine DPdyFine FwidthFine DPdxCoarse DPdyCoarse FwidthCoarse;
        OPENGL => SNegate SMod OuterProduct QuantizeToF16 IAddCarry ISubBorrow UMulExtended SMulExtended;
        OPENGL => FUnordEqual FUnordNotEqual FUnordLessThan FUnordGreaterThan FUnordLessThanEqual
            FUnordGreaterThanEqual;
    }
    add! { rows, Construct::Function, GlslStd450Op,
        ALL => Round RoundEven Trunc FAbs SAbs FSign SSign Floor Ceil Fract;
        ALL => Radians Degrees Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Atan2;
        ALL => Pow Exp Log Exp2 Log2 Sqrt InverseSqrt Determinant Ldexp;
        ALL => FMin UMin SMin FMax UMax SMax FClamp UClamp SClamp FMix Step SmoothStep Fma;
        ALL => PackSnorm4x8 PackUnorm4x8 PackSnorm2x16 PackUnorm2x16 PackHalf2x16 UnpackSnorm2x16 UnpackUnorm2x16
            UnpackHalf2x16 UnpackSnorm4x8 UnpackUnorm4x8;
        ALL => Length Distance Cross Normalize FaceForward Reflect Refract FindILsb FindSMsb FindUMsb;
        &[Target::Gl, Target::Gles, Target::Direct3d12] => NMin NMax NClamp;
        OPENGL => MatrixInverse Modf ModfStruct Frexp FrexpStruct PackDouble2x32 UnpackDouble2x32;
        OPENGL => InterpolateAtCentroid InterpolateAtSample InterpolateAtOffset;
    }
}

fn add_textures(rows: &mut Vec<Row>) {
    add! { rows, Construct::Instruction, Op,
        ALL => SampledImage ImageSampleImplicitLod ImageSampleExplicitLod ImageSampleDrefImplicitLod
            ImageSampleDrefExplicitLod;
        ALL => ImageFetch ImageGather ImageDrefGather ImageRead ImageWrite;
        ALL => ImageQuerySizeLod ImageQuerySize ImageQueryLevels ImageQuerySamples;
        OPENGL => Image ImageQueryLod ImageTexelPointer;
        OPENGL => ImageSampleProjImplicitLod ImageSampleProjExplicitLod ImageSampleProjDrefImplicitLod
            ImageSampleProjDrefExplicitLod;
    }
    add! { rows, Construct::Shape, Dim,
        ALL => Dim1D Dim2D Dim3D DimCube;
        OPENGL => DimBuffer;
    }

    let of = |opcode| move |option| Construct::TextureOption(opcode, option);
    add! { rows, of(Op::ImageSampleImplicitLod), ImageOperands, ALL => BIAS CONST_OFFSET; }
    add! { rows, of(Op::ImageSampleExplicitLod), ImageOperands, ALL => LOD GRAD CONST_OFFSET; }
    add! { rows, of(Op::ImageSampleDrefImplicitLod), ImageOperands, ALL => CONST_OFFSET; OPENGL => BIAS; }
    add! { rows, of(Op::ImageSampleDrefExplicitLod), ImageOperands, ALL => LOD CONST_OFFSET; OPENGL => GRAD; }
    for opcode in [
        Op::ImageSampleProjImplicitLod,
        Op::ImageSampleProjDrefImplicitLod,
    ] {
        add! { rows, of(opcode), ImageOperands, OPENGL => BIAS CONST_OFFSET; }
    }
    for opcode in [
        Op::ImageSampleProjExplicitLod,
        Op::ImageSampleProjDrefExplicitLod,
    ] {
        add! { rows, of(opcode), ImageOperands, OPENGL => LOD GRAD CONST_OFFSET; }
    }
    for opcode in [Op::ImageGather, Op::ImageDrefGather] {
        add! { rows, of(opcode), ImageOperands, ALL => CONST_OFFSET; OPENGL => OFFSET CONST_OFFSETS; }
    }
    add! { rows, of(Op::ImageFetch), ImageOperands, ALL => LOD SAMPLE; OPENGL => CONST_OFFSET; }
}

fn add_synchronization(rows: &mut Vec<Row>) {
    add! { rows, Construct::Instruction, Op,
        ALL => ControlBarrier MemoryBarrier;
        ALL => AtomicLoad AtomicStore AtomicExchange AtomicCompareExchange AtomicIIncrement AtomicIDecrement AtomicIAdd
            AtomicISub AtomicSMin AtomicUMin AtomicSMax AtomicUMax AtomicAnd AtomicOr AtomicXor;
        &[Target::WgpuVulkan, Target::Metal] => AtomicFAddEXT;
        ALL => GroupNonUniformAll GroupNonUniformAny GroupNonUniformBroadcast GroupNonUniformBroadcastFirst
            GroupNonUniformBallot GroupNonUniformBallotFindLSB GroupNonUniformBallotFindMSB GroupNonUniformShuffle
            GroupNonUniformShuffleXor GroupNonUniformShuffleUp GroupNonUniformShuffleDown GroupNonUniformQuadBroadcast
            GroupNonUniformQuadSwap;
        ALL => GroupNonUniformIAdd GroupNonUniformFAdd GroupNonUniformIMul GroupNonUniformFMul GroupNonUniformSMin
            GroupNonUniformUMin GroupNonUniformFMin GroupNonUniformSMax GroupNonUniformUMax GroupNonUniformFMax
            GroupNonUniformBitwiseAnd GroupNonUniformBitwiseOr GroupNonUniformBitwiseXor;
        OPENGL => GroupNonUniformElect GroupNonUniformAllEqual GroupNonUniformInverseBallot
            GroupNonUniformBallotBitExtract GroupNonUniformBallotBitCount GroupNonUniformLogicalAnd
            GroupNonUniformLogicalOr GroupNonUniformLogicalXor;
    }
    add! { rows, Construct::GroupOperation, GroupOperation,
        ALL => Reduce InclusiveScan ExclusiveScan;
        OPENGL => ClusteredReduce;
    }
}

fn add_interface(rows: &mut Vec<Row>) {
    add! { rows, Construct::Decoration, Decoration,
        ALL => Block BufferBlock ColMajor ArrayStride MatrixStride Offset DescriptorSet Binding;
        ALL => BuiltIn Location Index Flat NoPerspective Centroid Sample Invariant;
        ALL => NonWritable NonReadable Coherent Volatile;
        // naga drops these, which only permit things that it never does.
        ALL => RelaxedPrecision Restrict Aliased;
        OPENGL => RowMajor NoContraction SpecId Patch Component;
    }
    add! { rows, Construct::BuiltIn, BuiltIn,
        ALL => Position PointSize ClipDistance CullDistance VertexIndex InstanceIndex ViewIndex;
        ALL => FragCoord PointCoord FrontFacing SampleId SampleMask FragDepth PrimitiveId;
        ALL => NumWorkgroups WorkgroupSize WorkgroupId LocalInvocationId GlobalInvocationId LocalInvocationIndex;
        ALL => SubgroupSize NumSubgroups SubgroupId SubgroupLocalInvocationId;
        &[Target::Gl] => BaseVertex BaseInstance DrawIndex ViewportIndex;
        OPENGL => SamplePosition HelperInvocation Layer;
        OPENGL => InvocationId TessLevelOuter TessLevelInner TessCoord PatchVertices;
        OPENGL => SubgroupEqMask SubgroupGeMask SubgroupGtMask SubgroupLeMask SubgroupLtMask;
    }
    add! { rows, Construct::Mode, ExecutionMode,
        ALL => LocalSize OriginUpperLeft EarlyFragmentTests DepthReplacing DepthGreater DepthLess DepthUnchanged;
        OPENGL => LocalSizeId;
        OPENGL => SpacingEqual SpacingFractionalEven SpacingFractionalOdd VertexOrderCw VertexOrderCcw PointMode
            Triangles Quads Isolines OutputVertices;
        OPENGL => Invocations InputPoints InputLines OutputPoints OutputLineStrip OutputTriangleStrip;
    }
}

/// A target has only the widths for which its backend can report the feature. None has 8 bits.
fn add_numbers(rows: &mut Vec<Row>) {
    use Construct::{HalfMatrix, Number, WideAtomic};
    use ScalarType::{Float, Int, Uint};
    use Target::{Direct3d12, Gl, Metal, WebGpu, WgpuVulkan};
    let mut add = |targets, construct| rows.push(Row { construct, targets });
    for ty in [Float(32), Int(32), Uint(32)] {
        add(ALL, Number(ty));
    }
    for ty in [Int(16), Uint(16), Int(64), Uint(64)] {
        add(&[Gl, WgpuVulkan, Metal, Direct3d12], Number(ty));
    }
    add(
        &[Gl, WgpuVulkan, Metal, Direct3d12, WebGpu],
        Number(Float(16)),
    );
    add(&[Gl, WgpuVulkan], Number(Float(64)));
    // `NV_gpu_shader5` has the scalars and vectors alone.
    add(&Target::WGPU, HalfMatrix);
    add(&[WgpuVulkan, Direct3d12], WideAtomic);
}
