namespace PvsPortal
{
    using System;
    using System.IO;

    internal enum Kind : byte { Key, Value, File, Permission }

    // One primitive write, as workers/remote/wire.py sends it. A null state stands for absent.
    internal sealed class Operation
    {
        public Kind Kind;
        public string Label; // the address as people read it
        public string Area; // a hive's name, or empty for a file
        public string Path, Name;
        public bool HasContents; // they follow the last operation
        public object Before, After;

        public static Operation Read(Wire wire)
        {
            var operation = new Operation
            {
                Kind = (Kind)wire.Request.ReadByte(),
                Label = wire.ReadName(),
                Area = wire.ReadName(),
                Path = wire.ReadName(),
                Name = wire.ReadName(),
                HasContents = wire.Request.ReadBoolean(),
            };
            operation.Before = ReadState(operation.Kind, wire);
            operation.After = ReadState(operation.Kind, wire);
            return operation;
        }

        // Refuses what no state of the image could make right.
        public void Validate()
        {
            if (Area == "") Paths.OfFile(Path); else Paths.OfKey(Path);
            Surprise.Unless(Before != null || After != null, "the operation has no state");
            Surprise.Unless(
                Kind == Kind.Permission || (Kind == Kind.File) == (Area == ""), "the operation is in the wrong area");
            switch (Kind)
            {
                case Kind.Key:
                    Surprise.Unless(Path != "\\", "a hive's root cannot be created or deleted");
                    Surprise.Unless(Before == null || After == null, "a key can only be created or deleted");
                    if (After != null) Descriptor.ForWindows(((KeyState)After).Security);
                    break;
                case Kind.Value:
                    Surprise.Unless(
                        !Name.EndsWith("\0", StringComparison.Ordinal),
                        "the name ends in NUL, which Windows would drop, and so write another value");
                    break;
                case Kind.File:
                    ValidateFile((FileState)Before, (FileState)After);
                    break;
                default:
                    Surprise.Unless(Before != null && After != null, "permissions can only be changed");
                    Descriptor.ForWindows((byte[])After);
                    break;
            }
        }

        void ValidateFile(FileState before, FileState after)
        {
            if (before != null) before.RefuseLinks();
            if (after == null) return;
            Descriptor.ForWindows(after.Security);
            Surprise.Unless(!after.IsReparsePoint, "a junction or link cannot be written");
            Surprise.Unless(
                after.Streams == (before == null ? "" : before.Streams), "alternate data streams cannot be written");
            Surprise.Unless(
                before == null || before.IsFolder == after.IsFolder, "a file and a folder cannot replace each other");
            Surprise.Unless(
                HasContents || after.IsFolder || (before != null && before.Size == after.Size),
                "the file's contents are not known");
        }

        static object ReadState(Kind kind, Wire wire)
        {
            BinaryReader request = wire.Request;
            if (!request.ReadBoolean()) return null;
            switch (kind)
            {
                case Kind.Key:
                    return new KeyState
                    {
                        IsLink = request.ReadBoolean(),
                        ClassName = wire.ReadName(),
                        Security = wire.ReadBytes(),
                    };
                case Kind.Value:
                    return new ValueState { Type = request.ReadUInt32(), Data = wire.ReadBytes() };
                case Kind.File:
                    return new FileState
                    {
                        Attributes = request.ReadUInt32(),
                        Size = request.ReadInt64(),
                        Modified = request.ReadInt64(),
                        Links = request.ReadInt32(),
                        Sha256 = wire.ReadName(),
                        Streams = wire.ReadName(),
                        Security = wire.ReadBytes(),
                    };
                default:
                    return wire.ReadBytes();
            }
        }
    }
}
